#include "core/schedule/gpu/vectors.h"

#include <algorithm>
#include <optional>
#include <utility>

namespace kdyno::gpu {
namespace {

// Each guard in a value doubles the loop's code.
constexpr int kMostNestedGuards = 3;

// The same conditions without the loop's variable, if all iterations agree on them.
std::optional<Conditions> ForAllAlike(Conditions conditions, const Var& var) {
  for (Index& condition : conditions) {
    const std::optional<int64_t> stride = condition.StrideOf(var.name);
    if (stride == 0) continue;
    // Dividing keeps the sign, and drops the variable if it cannot carry.
    if (!stride || FloorDiv(condition, std::abs(*stride) * var.extent).Uses(var.name)) {
      return std::nullopt;
    }
    condition = Substitute(condition, {{var.name, 0}});
  }
  return conditions;
}

// Conditions under which these hold for every iteration.
Conditions ForEvery(const Conditions& conditions, const Var& var) {
  Conditions all;
  for (const Index& condition : conditions) {
    for (int64_t i = 0; i < var.extent; ++i) all.push_back(Substitute(condition, {{var.name, i}}));
  }
  return all;
}

For With(For loop, Block body) {
  loop.body = std::move(body);
  return loop;
}

// The outermost guard of a value on which all iterations agree.
std::optional<Expr> FindUniformGuard(const Expr& value, const Var& var) {
  std::optional<Expr> found;
  Walk(value, [&](const Expr& expr) {
    const auto* guarded = expr.As<Expr::Guarded>();
    if (!found && guarded && ForAllAlike(guarded->conditions, var)) found = expr;
  });
  return found;
}

Block Hoist(const For& loop, int guards) {
  if (loop.body.size() != 1) return {loop};
  if (const auto* branch = std::get_if<If>(&loop.body[0]); branch && branch->otherwise.empty()) {
    Block whole = Hoist(With(loop, branch->then), guards);
    if (const std::optional<Conditions> alike = ForAllAlike(branch->conditions, loop.var)) {
      return When(*alike, std::move(whole));
    }
    return When(ForEvery(branch->conditions, loop.var), std::move(whole), {loop});
  }
  const auto* store = std::get_if<Store>(&loop.body[0]);
  const std::optional<Expr> found =
      store && guards > 0 ? FindUniformGuard(store->value, loop.var) : std::nullopt;
  if (!found) return {loop};
  const Conditions& conditions = found->As<Expr::Guarded>()->conditions;
  const auto version = [&](Expr Expr::Guarded::* side) {
    const Expr value = Rewrite(store->value, [&](const Expr& expr) {
      const auto* guarded = expr.As<Expr::Guarded>();
      return guarded && guarded->conditions == conditions ? guarded->*side : expr;
    });
    return Hoist(With(loop, {Store{store->element, value}}), guards - 1);
  };
  return When(*ForAllAlike(conditions, loop.var), version(&Expr::Guarded::inside),
              version(&Expr::Guarded::outside));
}

bool IsInnermost(const For& loop) {
  bool innermost = true;
  Walk(loop.body, [&](const Statement& statement) {
    innermost &= std::holds_alternative<If>(statement) || std::holds_alternative<Store>(statement);
  });
  return innermost;
}

}  // namespace

Block HoistConditions(const Block& block) {
  Block result;
  for (Statement statement : block) {
    auto* loop = std::get_if<For>(&statement);
    if (loop && IsExpanded(loop->type) && IsInnermost(*loop)) {
      loop->type = IterType::kUnrolled;
      Append(Hoist(*loop, kMostNestedGuards), result);
      continue;
    }
    for (Block* inner : BlocksOf(statement)) *inner = HoistConditions(*inner);
    result.push_back(std::move(statement));
  }
  return result;
}

}  // namespace kdyno::gpu
