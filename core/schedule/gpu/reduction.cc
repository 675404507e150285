#include "core/schedule/gpu/reduction.h"

#include <numeric>
#include <set>
#include <utility>

#include "core/base/status_macros.h"
#include "core/schedule/gpu/blocks.h"
#include "core/schedule/plan.h"
#include "core/schedule/reducer.h"
#include "core/schedule/tensor_intrinsic.h"

namespace kdyno::gpu {
namespace {

// The one element that the loop adds to.
absl::StatusOr<Expr> ResultOf(const For& loop) {
  std::set<std::string> inside;
  std::optional<Expr> result;
  Walk(loop.body, [&](const Statement& statement) {
    if (const auto* inner = std::get_if<For>(&statement)) inside.insert(inner->var.name);
    const auto* store = std::get_if<Store>(&statement);
    if (store && store->element.tensor == loop.reduction->buffer) {
      result.emplace(store->value.dtype(), store->element);
    }
  });
  const auto moves = [&](const Index& subscript) {
    return subscript.Uses([&](const Var& var) { return inside.contains(var.name); });
  };
  if (!result || std::ranges::any_of(result->As<Expr::Read>()->subscripts, moves)) {
    return Refusal(loop.var.name, " reduces across threads, so only loops that reduce can be ",
                   "inside it; reorder them, or rfactor it");
  }
  return *result;
}

// Loops inside may reduce across another dimension of threads.
void RedirectReductions(Block& block, const std::string& from, const std::string& to) {
  for (Statement& statement : block) {
    auto* loop = std::get_if<For>(&statement);
    if (loop && loop->reduction && loop->reduction->buffer == from) loop->reduction->buffer = to;
    for (Block* inner : BlocksOf(statement)) RedirectReductions(*inner, from, to);
  }
}

// A scalar for each virtual thread, and with `copies` for each of those.
class Scratch {
 public:
  Scratch(std::string name, Dtype dtype, const Team& team, int64_t copies = 1) {
    std::vector<int64_t> shape;
    for (const Var& var : team.virtual_threads) {
      shape.push_back(var.extent);
      subscripts_.emplace_back(var);
    }
    shape.push_back(copies);
    buffer = DenseBuffer(std::move(name), dtype, shape);
  }

  Expr::Read Element(const Index& copy = 0) const {
    Expr::Read element = {buffer.name, subscripts_};
    element.subscripts.push_back(copy);
    return element;
  }
  Expr Value(const Index& copy = 0) const { return {buffer.dtype, Element(copy)}; }

  Buffer buffer;

 private:
  std::vector<Index> subscripts_;
};

}  // namespace

absl::StatusOr<Block> ReduceAcrossThreads(
    const For& loop, int dimension, const Team& team,
    absl::FunctionRef<absl::StatusOr<Block>(const Block&)> deal) {
  KDYNO_ASSIGN_OR_RETURN(const Expr result, ResultOf(loop));
  const Reducer reducer = loop.reduction->reducer;
  const Scratch own(loop.var.name + ".own", result.dtype(), team);
  const auto add = [&](const Expr& term) {
    return Store{own.Element(), Reduce(reducer, own.Value(), term)};
  };

  Block body = {team.RunInAll({Store{own.Element(), IdentityOf(reducer, result.dtype())}})};
  Block terms = loop.body;
  ChangeElements(terms, loop.reduction->buffer, [&](Expr::Read& read) { read = own.Element(); });
  RedirectReductions(terms, loop.reduction->buffer, own.buffer.name);
  KDYNO_ASSIGN_OR_RETURN(terms, deal(terms));
  Append(std::move(terms), body);

  // A shuffle needs whole warps, and pairs lanes whose numbers differ in one bit.
  const Var thread = team.thread();
  const bool shuffles = team.Stride(dimension) == 1 && thread.extent % kWarpSize == 0;
  const int64_t lanes = shuffles ? std::gcd(team.extents[dimension], kWarpSize) : 1;
  if (lanes > 1) {
    const Scratch other(loop.var.name + ".other", result.dtype(), team);
    Block steps;
    for (int64_t bit = lanes / 2; bit > 0; bit /= 2) {
      steps.emplace_back(GpuInstruction{Opcode::kShflXor, {other.Element()}, {own.Element()}, bit});
      steps.emplace_back(add(other.Value()));
    }
    body.push_back(team.RunInAll({Allocate{other.buffer, std::move(steps)}}));
  }

  const Store finish = {*result.As<Expr::Read>(), Reduce(reducer, result, own.Value())};
  const Var next = {loop.var.name + ".next", DivideUp(loop.var.extent, lanes) - 1};
  if (next.extent == 0) {
    body.push_back(team.Run({finish}));
  } else {
    const Scratch parts(loop.var.name + ".parts", result.dtype(), team, thread.extent / lanes);
    const Index part = FloorDiv(thread, lanes);
    For gather =
        Unrolled(next, {add(parts.Value(part + (Index(next) + 1) * team.Stride(dimension)))});
    if (next.extent > kWarpSize) gather.type = IterType::kSerial;
    body.emplace_back(Allocate{
        parts.buffer,
        {team.RunInAll(When({-Mod(thread, lanes)}, {Store{parts.Element(part), own.Value()}})),
         team.Run({std::move(gather), finish})},
        /*shared=*/true});
  }
  return Block{Allocate{own.buffer, std::move(body)}};
}

}  // namespace kdyno::gpu
