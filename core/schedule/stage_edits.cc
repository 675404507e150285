#include "core/schedule/stage_edits.h"

#include <algorithm>

namespace kdyno::primitives {

std::string FreshName(const Plan& plan, std::string_view stem, std::string_view suffix) {
  std::string name = absl::StrCat(stem, suffix);
  for (int i = 2; plan.FindTensor(name).ok(); ++i) name = absl::StrCat(stem, suffix, i);
  return name;
}

Expr ReadOf(const Tensor& tensor, const std::vector<Var>& axes) {
  return {tensor.dtype, Expr::Read{tensor.name, {axes.begin(), axes.end()}}};
}

const Expr* AsCast(const Expr& expr) {
  const Expr::Apply* cast = AsApply(Primitive::kCast, expr);
  return cast ? &cast->operands[0] : nullptr;
}

absl::Status DropReductionLoops(StagePlan& stage, const std::optional<Var>& kept) {
  const auto dropped = [&](const IterVar& var) {
    return var.reduces && !(kept && var.name == kept->name);
  };
  for (const IterVar& var : stage.vars) {
    if (dropped(var) && var.attr != IterVarAttr()) {
      return Refusal(stage.Qualify(var.name), " has an attribute, which would be lost");
    }
  }
  std::erase_if(stage.relations, [&](auto& relation) { return stage.var(relation.whole).reduces; });
  std::erase_if(stage.loops, [&](const std::string& loop) { return dropped(stage.var(loop)); });
  std::erase_if(stage.vars, dropped);
  stage.domain.clear();
  stage.stage.reduction_axes.clear();
  if (kept) stage.stage.reduction_axes.push_back(*kept);
  return absl::OkStatus();
}

bool Uses(const Expr& value, const Conditions& domain, const Var& axis) {
  bool used = false;
  const auto note = [&](const Index& index) {
    used |= index.Uses(axis.name);
    return index;
  };
  RewriteIndices(value, note, note);
  std::ranges::for_each(domain, note);
  return used;
}

}  // namespace kdyno::primitives
