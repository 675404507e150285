#include "core/search/rules/access.h"

#include <algorithm>

namespace kdyno {

bool Access::Uses(const Var& axis) const {
  return std::ranges::any_of(subscripts, [&](const Index& index) { return index.Uses(axis.name); });
}

std::optional<int64_t> Access::StrideOf(const Var& axis) const {
  return Flatten(subscripts, DenseStrides(tensor.shape)).StrideOf(axis.name);
}

bool Access::FollowsMemory(const Var& axis) const {
  // A stride that varies comes of a division, as between the groups of a convolution.
  const int64_t stride = StrideOf(axis).value_or(0);
  return stride == 0 || stride == 1;
}

std::optional<size_t> Access::DimensionOf(const Var& axis) const {
  const auto uses = [&](const Index& index) { return index.Uses(axis.name); };
  const auto found = std::ranges::find(subscripts, Index(axis));
  if (found == subscripts.end() || std::ranges::count_if(subscripts, uses) != 1)
    return std::nullopt;
  return found - subscripts.begin();
}

std::vector<Access> AccessesOf(const Plan& plan, const Stage& stage) {
  std::vector<Access> accesses;
  for (const Expr::Read* read : ReadsOf(stage.value)) {
    const auto same = [&](const Access& other) {
      return other.tensor.name == read->tensor && other.subscripts == read->subscripts;
    };
    if (std::ranges::none_of(accesses, same)) {
      accesses.push_back({*plan.FindTensor(read->tensor), read->subscripts});
    }
  }
  return accesses;
}

std::vector<Var> LongAxes(const std::vector<Var>& axes) {
  std::vector<Var> kept = axes;
  std::erase_if(kept, [](const Var& axis) { return axis.extent == 1; });
  return kept;
}

double Iterations(const std::vector<Var>& axes) {
  double product = 1;
  for (const Var& axis : axes) product *= axis.extent;
  return product;
}

bool IsElementwise(const Stage& stage, const Access& access) {
  return access.tensor.shape == stage.tensor().shape &&
         access.subscripts == std::vector<Index>(stage.axes.begin(), stage.axes.end());
}

bool IsPadding(const Stage& stage) {
  const auto* guarded = stage.value.As<Expr::Guarded>();
  return guarded && guarded->inside.As<Expr::Read>();
}

bool IsStencil(const Plan& plan, const Stage& stage) {
  const std::vector<Var> axes = LongAxes(stage.axes);
  return !axes.empty() && std::ranges::all_of(AccessesOf(plan, stage), [&](const Access& access) {
    return access.StrideOf(axes.back()) == 1;
  });
}

Dtype WidestDtype(const Stage& stage) {
  Dtype widest = stage.value.dtype();
  Walk(stage.value, [&](const Expr& expr) {
    if (!expr.As<Expr::IndexValue>() && InfoOf(expr.dtype()).size > InfoOf(widest).size) {
      widest = expr.dtype();
    }
  });
  return widest;
}

}  // namespace kdyno
