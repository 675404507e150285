#include "core/schedule/as_matmul.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "core/base/status_macros.h"
#include "core/schedule/primitives.h"
#include "core/schedule/stage_edits.h"

namespace kdyno {
namespace {

constexpr int64_t kLargestTile = 4096;

// Several axes as one, which is padded.
struct Group {
  Group(const std::string& name, std::vector<Var> members, int64_t multiple)
      : axes(std::move(members)),
        extent(CountOf(axes)),
        fused{name, DivideUp(extent, multiple) * multiple} {}

  // In terms of `axes`.
  Index Position() const {
    Index position;
    for (const Var& axis : axes) position = position * axis.extent + axis;
    return position;
  }

  // Gives each axis in terms of `fused`, and the condition for there being an element.
  void Unfuse(Substitution& values, Conditions& inside) const {
    inside.push_back(extent - 1 - Index(fused));
    Index rest = fused;
    for (const Var& axis : axes | std::views::reverse) {
      values[axis.name] = &axis == &axes.front() ? rest : Mod(rest, axis.extent);
      rest = FloorDiv(rest, axis.extent);
    }
  }

  std::vector<Var> axes;
  int64_t extent;
  Var fused;
};

Stage Padded(std::string name, const Expr& factor, std::initializer_list<const Group*> groups) {
  Substitution values;
  Conditions inside;
  std::vector<Var> axes;
  for (const Group* group : groups) {
    group->Unfuse(values, inside);
    axes.push_back(group->fused);
  }
  return {.name = std::move(name),
          .axes = axes,
          .value = Guard(inside, Substitute(factor, values), Constant(factor.dtype(), 0))};
}

}  // namespace

std::optional<MatmulForm> MatmulForm::Of(const Stage& stage) {
  const Expr::Apply* product = AsApply(Primitive::kMul, stage.value);
  if (stage.reducer != Reducer::kSum || !product) return std::nullopt;
  const auto narrow = [](const Expr& factor) {
    const Expr* cast = primitives::AsCast(factor);
    return cast ? *cast : factor;
  };
  MatmulForm form = {.left = narrow(product->operands[0]), .right = narrow(product->operands[1])};
  for (const Var& axis : stage.axes) {
    if (axis.extent == 1) continue;
    const bool left = primitives::Uses(form.left, {}, axis);
    (!primitives::Uses(form.right, {}, axis) ? form.rows
     : left                                  ? form.batch
                                             : form.columns)
        .push_back(axis);
  }
  if (!form.rows.empty() && !form.columns.empty() &&
      form.rows.back().name == stage.axes.back().name &&
      std::ranges::all_of(form.rows,
                          [&](const Var& axis) { return primitives::Uses(form.left, {}, axis); })) {
    std::swap(form.left, form.right);
    std::swap(form.rows, form.columns);
  }
  std::ranges::copy_if(stage.reduction_axes, std::back_inserter(form.terms),
                       [](const Var& axis) { return axis.extent > 1; });
  return form;
}

primitives::Made primitives::AsMatmul(Plan& plan, const Operands& operands) {
  KDYNO_ASSIGN_OR_RETURN(const size_t position, plan.FindStage(operands.name(0)));
  StagePlan& total = plan.stages[position];
  const std::optional<MatmulForm> form = MatmulForm::Of(total.stage);
  if (!form) return Refusal(total.name(), " is not a sum of products of two factors");
  if (!Simplify(total.domain).value_or(Conditions{-1}).empty()) {
    return Refusal(total.name(), " has the ragged terms of an rfactor; recast it before that");
  }
  for (size_t i = 1; i < operands.size(); ++i) {
    if (operands.number(i) < 1 || operands.number(i) > kLargestTile) {
      return Refusal("a size must be from 1 to ", kLargestTile);
    }
  }
  const Group batch("batch", form->batch, 1);
  const Group i("i", form->rows, operands.number(1));
  const Group j("j", form->columns, operands.number(2));
  const Group k("k", form->terms, operands.number(3));

  const Stage left = Padded(FreshName(plan, total.name(), "_left"), form->left, {&batch, &i, &k});
  const Stage right =
      Padded(FreshName(plan, total.name(), "_right"), form->right, {&batch, &j, &k});
  const Dtype dtype = total.stage.value.dtype();
  const Stage product = {FreshName(plan, total.name(), "_matmul"),
                         {batch.fused, i.fused, j.fused},
                         Cast(dtype, ReadOf(left.tensor(), left.axes)) *
                             Cast(dtype, ReadOf(right.tensor(), right.axes)),
                         Reducer::kSum,
                         {k.fused}};

  KDYNO_RETURN_IF_ERROR(DropReductionLoops(total, std::nullopt));
  total.stage.reducer.reset();
  total.stage.value = {dtype,
                       Expr::Read{product.name, {batch.Position(), i.Position(), j.Position()}}};
  plan.stages.insert(plan.stages.begin() + position,
                     {StagePlan(left), StagePlan(right), StagePlan(product)});
  return std::vector<Operand>{left.name, right.name, product.name};
}

}  // namespace kdyno
