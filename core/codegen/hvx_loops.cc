#include "core/codegen/hvx_loops.h"

#include <algorithm>
#include <deque>
#include <span>
#include <variant>

#include "absl/container/flat_hash_set.h"
#include "core/op/intrinsics/expand.h"

namespace kdyno::codegen {
namespace {

class Judge {
 public:
  Judge(const For& loop, Backend::BufferNamed buffer_named)
      : lane_(loop.var), buffer_named_(buffer_named) {}

  bool Suits(const Block& block) {
    return std::ranges::all_of(block, [&](const Statement& statement) {
      if (const auto* store = std::get_if<Store>(&statement)) {
        return OffsetOf(store->element).StrideOf(lane_.name) == 1 &&
               HasLanes(store->value.dtype()) && Suits(store->value);
      }
      const If& branch = std::get<If>(statement);
      return !Varies(branch.conditions) && Suits(branch.then) && Suits(branch.otherwise);
    });
  }

  // Each word must hold one element of every run.
  bool IsPacking(const Expr::Read& read) const {
    const std::optional<Interleaving> runs = Interleaving::Of(OffsetOf(read), lane_);
    return runs && runs->ways * InfoOf(buffer_named_(read.tensor).dtype).size == sizeof(int32_t);
  }

 private:
  static bool HasLanes(Dtype dtype) {
    return !IsFloat(dtype) && dtype != Dtype::kBool && InfoOf(dtype).size <= sizeof(int32_t);
  }

  Index OffsetOf(const Expr::Read& element) const {
    return buffer_named_(element.tensor).Offset(element.subscripts);
  }

  bool Varies(const std::vector<Index>& indices) const {
    return std::ranges::any_of(indices, [&](const Index& index) { return index.Uses(lane_.name); });
  }

  bool Suits(const Expr& expr) {
    if (!seen_.insert(&expr.node()).second) return true;
    if (const auto* value = expr.As<Expr::IndexValue>()) return !Varies({value->index});
    if (const auto* read = expr.As<Expr::Read>()) {
      if (!Varies(read->subscripts)) return true;
      return HasLanes(expr.dtype()) &&
             (OffsetOf(*read).StrideOf(lane_.name) == 1 || IsPacking(*read));
    }
    if (const auto* guarded = expr.As<Expr::Guarded>()) {
      return !Varies(guarded->conditions) && Suits(guarded->inside) && Suits(guarded->outside);
    }
    if (const auto* call = expr.As<Expr::Call>()) {
      // CheckProgram has seen that it expands.
      return Suits(expansions_.emplace_back(ExpandCall(*call, "hexagon").value()));
    }
    const auto* apply = expr.As<Expr::Apply>();
    return apply == nullptr || Suits(*apply, expr.dtype());
  }

  // A vector of bools can only go straight from a comparison to a choice among like elements.
  bool Suits(const Expr::Apply& apply, Dtype dtype) {
    std::span<const Expr> values = apply.operands;
    if (apply.primitive == Primitive::kSelect) {
      const auto* test = values[0].As<Expr::Apply>();
      if (test == nullptr || test->operands.size() != 2 ||
          InfoOf(test->operands[0].dtype()).size != InfoOf(dtype).size ||
          !Suits(*test, test->operands[0].dtype())) {
        return false;
      }
      values = values.subspan(1);
    }
    return HasLanes(dtype) && std::ranges::all_of(values, [&](const Expr& value) {
             return HasLanes(value.dtype()) && Suits(value);
           });
  }

  const Var& lane_;
  const Backend::BufferNamed buffer_named_;
  absl::flat_hash_set<const Expr::Node*> seen_;
  std::deque<Expr> expansions_;  // They keep their addresses from being used again.
};

}  // namespace

bool SuitsHvx(const For& loop, Backend::BufferNamed buffer_named) {
  return Judge(loop, buffer_named).Suits(loop.body);
}

bool InterleavesBytes(const For& loop, Backend::BufferNamed buffer_named) {
  const Judge judge(loop, buffer_named);
  bool found = false;
  Walk(loop.body, [&](const Statement& statement) {
    const auto* store = std::get_if<Store>(&statement);
    if (store == nullptr || InfoOf(store->value.dtype()).size > 1) return;
    for (const Expr::Read* read : ReadsOf(store->value)) {
      found |= InfoOf(buffer_named(read->tensor).dtype).size == 1 && judge.IsPacking(*read);
    }
  });
  return found;
}

}  // namespace kdyno::codegen
