#include "core/schedule/gpu/privatize.h"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "core/schedule/gpu/blocks.h"

namespace kdyno::gpu {
namespace {

// The terms of `owner` are digits of `subscript`, if no other term carries into them. The other
// digits then number a thread's own elements, and that is the result.
std::optional<Index> WithoutDigits(Index subscript, const Index& owner) {
  std::vector<Index::Term> digits(owner.terms().begin(), owner.terms().end());
  std::ranges::sort(digits, std::greater(), &Index::Term::factor);
  for (const Index::Term& digit : digits) {
    if (digit.factor < 0 || digit.atom->min < 0 || !subscript.HasTermsOf(Index(digit))) {
      return std::nullopt;
    }
    const Index rest = subscript - Index(digit);
    const int64_t period = digit.factor * (digit.atom->max + 1);
    const Index below = Mod(rest, period);
    if (rest.min() < 0 || below.max() >= digit.factor) return std::nullopt;
    subscript = FloorDiv(rest, period) * digit.factor + below;
  }
  return subscript.Uses(IsThread) ? std::nullopt : std::optional(subscript);
}

bool TellsThreadsApart(const std::vector<Index>& owners, const Var& thread) {
  std::set<std::vector<int64_t>> seen;
  for (int64_t number = 0; number < thread.extent; ++number) {
    std::vector<int64_t> values;
    values.reserve(owners.size());
    for (const Index& owner : owners) {
      values.push_back(Evaluate(owner, [&](const Var&) { return number; }));
    }
    if (!seen.insert(std::move(values)).second) return false;
  }
  return true;
}

// Of ldmatrix, an element stands for a row that other lanes get.
bool IsLoadedByWarps(const Allocate& allocate) {
  bool loaded = false;
  Walk(allocate.body, [&](const Statement& statement) {
    const auto* load = std::get_if<GpuInstruction>(&statement);
    loaded |= load &&
              (load->opcode == Opcode::kLdmatrix || load->opcode == Opcode::kLdmatrixTrans) &&
              load->read[0].tensor == allocate.buffer.name;
  });
  return loaded;
}

void TryToPrivatize(Allocate& allocate, const Var& thread) {
  const Buffer& buffer = allocate.buffer;
  std::vector<std::vector<Index>> uses;
  for (const Statement& statement : allocate.body) {
    WalkElements(statement, [&](const Expr::Read& element, Touch) {
      if (element.tensor == buffer.name) uses.push_back(element.subscripts);
    });
  }
  if (uses.empty() || IsLoadedByWarps(allocate)) return;

  std::vector<Index> owners;  // For each dimension, the part that the thread decides.
  std::vector<int64_t> shape = buffer.shape;
  for (size_t i = 0; i < shape.size(); ++i) {
    const Index& owner = owners.emplace_back(uses[0][i].TermsUsing(IsThread));
    if (owner.Uses([](const Var& var) { return !IsThread(var); })) return;
    int64_t extent = 0;
    for (const std::vector<Index>& subscripts : uses) {
      const std::optional<Index> own = WithoutDigits(subscripts[i], owner);
      if (!own) return;
      extent = std::max(extent, own->max() + 1);
    }
    shape[i] = std::clamp<int64_t>(extent, 1, shape[i]);
  }
  if (!TellsThreadsApart(owners, thread)) return;

  ChangeElements(allocate.body, buffer.name, [&](Expr::Read& element) {
    for (size_t i = 0; i < owners.size(); ++i) {
      element.subscripts[i] = *WithoutDigits(element.subscripts[i], owners[i]);
    }
  });
  allocate.buffer = DenseBuffer(buffer.name, buffer.dtype, shape);
  allocate.shared = false;
}

}  // namespace

void Privatize(Block& block, const Var& thread) {
  for (Statement& statement : block) {
    auto* allocate = std::get_if<Allocate>(&statement);
    if (allocate && allocate->shared) TryToPrivatize(*allocate, thread);
    for (Block* inner : BlocksOf(statement)) Privatize(*inner, thread);
  }
}

}  // namespace kdyno::gpu
