#include "core/schedule/prefetch.h"

#include <algorithm>
#include <set>

#include "core/base/status_macros.h"
#include "core/schedule/plan.h"
#include "core/schedule/region.h"

namespace kdyno {
namespace {

constexpr int64_t kCacheLineBytes = 64;
constexpr int64_t kMostUnrolledLines = 8;
// Lines per iteration are counted in such parts, so that the division is a shift.
constexpr int64_t kPartsOfALine = 256;
// Keeps the count of parts far from overflow.
constexpr int64_t kMostSharingIterations = int64_t{1} << 40;

// Names one element in each cache line, as the variables run.
struct Lines {
  std::vector<Var> vars;
  Expr::Read element;
};

absl::StatusOr<Region> RegionReadBy(const For& loop, const Buffer& buffer) {
  std::vector<Expr::Read> reads;
  std::set<std::string> inner_loops;
  bool allocated_inside = false;
  const auto note = [&](const Expr::Read& read) {
    if (read.tensor == buffer.name) reads.push_back(read);
  };
  Walk(loop.body, [&](const Statement& statement) {
    if (const auto* inner = std::get_if<For>(&statement)) inner_loops.insert(inner->var.name);
    if (const auto* allocate = std::get_if<Allocate>(&statement)) {
      allocated_inside |= allocate->buffer.name == buffer.name;
    }
    if (const auto* store = std::get_if<Store>(&statement)) {
      for (const Expr::Read* read : ReadsOf(store->value)) note(*read);
    }
    if (const auto* call = std::get_if<IntrinsicCall>(&statement)) {
      std::ranges::for_each(call->operands, note);
    }
  });
  if (reads.empty()) return Refusal(buffer.name, " is not read inside ", loop.var.name);
  if (allocated_inside) {
    return Refusal(loop.var.name, " cannot prefetch ", buffer.name, ", which each iteration makes");
  }
  return RegionOf(reads, buffer.shape,
                  [&](const Var& var) { return inner_loops.contains(var.name); });
}

Lines LinesAhead(const Var& loop, const Buffer& buffer, const Region& region, int64_t offset) {
  Lines lines = {.element = {.tensor = buffer.name}};
  for (size_t axis = 0; axis < region.size(); ++axis) {
    const int64_t stride = buffer.strides[axis] * InfoOf(buffer.dtype).size;
    const int64_t step = std::max<int64_t>(1, kCacheLineBytes / stride);
    lines.vars.push_back(
        {absl::StrCat(loop.name, ".fetch", axis), DivideUp(region[axis].extent, step)});
    const Index first = Substitute(region[axis].first, {{loop.name, Index(loop) + offset}});
    lines.element.subscripts.push_back(first + Index(lines.vars.back()) * step);
  }
  return lines;
}

void Prepend(const Prefetch& prefetch, const std::vector<Var>& loops, Block& to) {
  Statement statement = prefetch;
  int64_t count = 1;
  for (auto var = loops.rbegin(); var != loops.rend(); ++var) {
    count *= var->extent;
    const IterType type = count <= kMostUnrolledLines ? IterType::kUnrolled : IterType::kSerial;
    statement = For{.var = *var, .end = var->extent, .type = type, .body = {std::move(statement)}};
  }
  to.insert(to.begin(), std::move(statement));
}

// How many stores and calls it makes, at most.
double WorkOf(const Statement& statement) {
  const std::vector<const Block*> blocks = BlocksOf(statement);
  double work = blocks.empty() && !std::holds_alternative<Prefetch>(statement);
  for (const Block* block : blocks) {
    for (const Statement& inner : *block) work += WorkOf(inner);
  }
  const auto* loop = std::get_if<For>(&statement);
  return loop ? work * loop->var.extent : work;
}

// A place in the busiest of some nested loops, and the number of their iteration.
struct Spot {
  Block* block;
  Index iteration = 0;
};

Spot BusiestSpot(Block& body, int64_t levels) {
  Spot spot = {&body};
  while (!spot.block->empty()) {
    Statement& busiest = *std::ranges::max_element(*spot.block, {}, WorkOf);
    const std::vector<Block*> inside = BlocksOf(busiest);
    if (inside.empty()) break;
    if (const auto* loop = std::get_if<For>(&busiest)) {
      if (levels-- == 0 || loop->type != IterType::kSerial ||
          spot.iteration.max() >= kMostSharingIterations / loop->var.extent) {
        break;
      }
      spot.iteration = spot.iteration * loop->var.extent + loop->var;
    }
    spot.block = inside[0];
  }
  return spot;
}

// Each iteration at `spot` takes its share of the lines, in order.
void ShareOut(const Lines& lines, const std::string& loop, const Spot& spot) {
  int64_t count = CountOf(lines.vars);
  const int64_t parts = DivideUp(count * kPartsOfALine, spot.iteration.max() + 1);
  const Var in_share = {loop + ".fetch", DivideUp(parts, kPartsOfALine)};
  const Index line = FloorDiv(spot.iteration * parts, kPartsOfALine) + in_share;

  Substitution digits;
  for (const Var& var : lines.vars) {
    count /= var.extent;
    digits[var.name] = Mod(FloorDiv(line, count), var.extent);
  }
  const Prefetch prefetch = {.element = Substitute(lines.element, digits), .distant = true};
  Prepend(prefetch, {in_share}, *spot.block);
}

}  // namespace

absl::Status AddPrefetch(For& loop, const Buffer& buffer, int64_t offset, int64_t levels) {
  KDYNO_ASSIGN_OR_RETURN(const Region region, RegionReadBy(loop, buffer));
  const Lines lines = LinesAhead(loop.var, buffer, region, offset);
  if (levels == 0) {
    Prepend({lines.element}, lines.vars, loop.body);
  } else {
    ShareOut(lines, loop.var.name, BusiestSpot(loop.body, levels));
  }
  return absl::OkStatus();
}

}  // namespace kdyno
