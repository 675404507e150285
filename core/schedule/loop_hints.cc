#include "core/schedule/loop_hints.h"

#include <algorithm>
#include <set>

#include "core/base/status_macros.h"
#include "core/schedule/plan.h"
#include "core/schedule/region.h"

namespace kdyno {
namespace {

constexpr int64_t kCacheLineBytes = 64;
constexpr int64_t kMostUnrolledLines = 8;

// Loops that fetch, a cache line at a time, what a later iteration of `loop` reads of `buffer`.
absl::StatusOr<Block> PrefetchAhead(const For& loop, const Buffer& buffer, int64_t offset) {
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

  const Region region =
      RegionOf(reads, buffer.shape, [&](const Var& var) { return inner_loops.contains(var.name); });
  Expr::Read element{.tensor = buffer.name};
  std::vector<Var> loops;
  for (size_t axis = 0; axis < region.size(); ++axis) {
    const int64_t stride = buffer.strides[axis] * InfoOf(buffer.dtype).size;
    const int64_t step = std::max<int64_t>(1, kCacheLineBytes / stride);
    loops.push_back(
        {absl::StrCat(loop.var.name, ".fetch", axis), DivideUp(region[axis].extent, step)});
    const Index first = Substitute(region[axis].first, {{loop.var.name, Index(loop.var) + offset}});
    element.subscripts.push_back(first + Index(loops.back()) * step);
  }
  Block block = {Prefetch{element}};
  int64_t lines = 1;
  for (auto var = loops.rbegin(); var != loops.rend(); ++var) {
    lines *= var->extent;
    const IterType type = lines <= kMostUnrolledLines ? IterType::kUnrolled : IterType::kSerial;
    block = {For{.var = *var, .end = var->extent, .type = type, .body = std::move(block)}};
  }
  return block;
}

// Returns how many statements one run of it executes, or anything over `limit`.
int64_t AutoUnroll(For& loop, int64_t limit);

int64_t AutoUnroll(Block& block, int64_t limit) {
  int64_t steps = 0;
  for (Statement& statement : block) {
    if (auto* loop = std::get_if<For>(&statement)) {
      steps += AutoUnroll(*loop, limit);
      continue;
    }
    const std::vector<Block*> blocks = BlocksOf(statement);
    for (Block* inner : blocks) steps += AutoUnroll(*inner, limit);
    steps += blocks.empty();
  }
  return std::min(steps, limit + 1);
}

int64_t AutoUnroll(For& loop, int64_t limit) {
  const int64_t runs = loop.type == IterType::kVectorized ? 1 : loop.var.extent;
  const int64_t steps = AutoUnroll(loop.body, limit) * std::min(runs, limit + 1);
  if (steps <= limit && loop.type == IterType::kSerial && loop.thread.empty()) {
    loop.type = IterType::kUnrolled;
  }
  return steps;
}

}  // namespace

absl::Status ApplyHints(const IterVarAttr& attr, const std::map<std::string, Buffer>& buffers,
                        For& loop) {
  for (size_t i = 0; i < attr.prefetch_data.size(); ++i) {
    const auto buffer = buffers.find(attr.prefetch_data[i]);
    if (buffer == buffers.end()) {
      return Refusal(loop.var.name, " prefetches ", attr.prefetch_data[i]);
    }
    KDYNO_ASSIGN_OR_RETURN(const Block fetch,
                           PrefetchAhead(loop, buffer->second, attr.prefetch_offset[i]));
    loop.body.insert(loop.body.begin(), fetch.begin(), fetch.end());
  }
  for (size_t i = 0; i < attr.pragma_keys.size(); ++i) {
    if (attr.pragma_keys[i] == kAutoUnrollMaxStep) AutoUnroll(loop, attr.pragma_values[i]);
  }
  return absl::OkStatus();
}

}  // namespace kdyno
