// The primitives that move, add and remove stages.
#include <algorithm>
#include <utility>

#include "absl/algorithm/container.h"
#include "core/base/status_macros.h"
#include "core/schedule/nest.h"
#include "core/schedule/primitives.h"
#include "core/schedule/stage_edits.h"

namespace kdyno::primitives {
namespace {

// Inlining a chain of stages that each read the last twice doubles an expression each time.
constexpr int64_t kMostNodes = 4096;

const Expr::Read* AsReadOf(const Expr& expr, std::string_view tensor) {
  const auto* read = expr.As<Expr::Read>();
  return read && read->tensor == tensor ? read : nullptr;
}

bool HoldsEveryValue(Dtype wide, Dtype narrow) {
  const DtypeInfo& to = InfoOf(wide);
  const DtypeInfo& from = InfoOf(narrow);
  return IsFloat(wide) == IsFloat(narrow) && to.lowest <= from.lowest &&
         to.highest >= from.highest && to.epsilon <= from.epsilon;
}

// Its axes are d0, d1 and so on.
Stage CopyOf(const Tensor& source, const std::string& name) {
  std::vector<Var> axes;
  axes.reserve(source.shape.size());
  for (const int64_t extent : source.shape) {
    axes.push_back({absl::StrCat("d", axes.size()), extent});
  }
  return {.name = name, .axes = axes, .value = ReadOf(source, axes)};
}

// Puts `producer` just before the stage at `position`.
Made AddStage(Plan& plan, size_t position, StagePlan producer) {
  const std::string name = producer.name();
  plan.stages.insert(plan.stages.begin() + position, std::move(producer));
  return std::vector<Operand>{name};
}

absl::StatusOr<size_t> FindIntermediate(const Plan& plan, std::string_view name) {
  if (plan.IsOutput(name)) return Refusal(name, " is an output, so all of it must be stored");
  return plan.FindStage(name);
}

}  // namespace

Made ComputeAt(Plan& plan, const Operands& operands) {
  const std::string& location = operands.name(1);
  if (location == "inline") return Inline(plan, operands);
  const bool root = location == "root";
  KDYNO_ASSIGN_OR_RETURN(const size_t position, root ? plan.FindStage(operands.name(0))
                                                     : FindIntermediate(plan, operands.name(0)));
  if (!root) KDYNO_RETURN_IF_ERROR(plan.FindLoop(location).status());
  plan.stages[position].location = root ? "" : location;
  return Nothing();
}

Made StoreAt(Plan& plan, const Operands& operands) {
  KDYNO_ASSIGN_OR_RETURN(const size_t position, FindIntermediate(plan, operands.name(0)));
  plan.stages[position].storage = operands.name(1);
  return Nothing();
}

Made Inline(Plan& plan, const Operands& operands) {
  KDYNO_ASSIGN_OR_RETURN(const size_t position, FindIntermediate(plan, operands.name(0)));
  const Stage producer = plan.stages[position].stage;
  if (producer.reducer) return Refusal(producer.name, " is a reduction, which needs a buffer");
  for (const size_t reader : plan.ReadersOf(producer.name)) {
    Expr& value = plan.stages[reader].stage.value;
    value = Rewrite(value, [&](const Expr& expr) {
      const Expr::Read* read = AsReadOf(expr, producer.name);
      if (read == nullptr) return expr;
      Substitution axes;
      for (size_t i = 0; i < producer.axes.size(); ++i) {
        axes[producer.axes[i].name] = read->subscripts[i];
      }
      return Substitute(producer.value, axes);
    });
    if (NodeCount(value) > kMostNodes) {
      return Refusal(plan.stages[reader].name(), " would have over ", kMostNodes, " operations");
    }
  }
  plan.stages.erase(plan.stages.begin() + position);
  return Nothing();
}

Made CacheRead(Plan& plan, const Operands& operands) {
  KDYNO_ASSIGN_OR_RETURN(const size_t position, plan.FindStage(operands.name(0)));
  KDYNO_ASSIGN_OR_RETURN(const Tensor source, plan.FindTensor(operands.name(1)));
  if (!absl::c_contains(plan.ReadersOf(source.name), position)) {
    return Refusal(operands.name(0), " does not read ", source.name);
  }
  Dtype dtype = source.dtype;
  if (operands.size() > 2) {
    KDYNO_ASSIGN_OR_RETURN(dtype, ParseDtype(operands.name(2)));
    if (!HoldsEveryValue(dtype, source.dtype)) {
      return Refusal(InfoOf(dtype).name, " is not a wider form of ", InfoOf(source.dtype).name);
    }
  }

  const std::string name = FreshName(plan, source.name, "_cache");
  Expr& value = plan.stages[position].stage.value;
  value = Rewrite(value, [&](const Expr& expr) {
    if (const Expr::Read* read = AsReadOf(expr, source.name)) {
      return Cast(source.dtype, {dtype, Expr::Read{name, read->subscripts}});
    }
    // A value that is converted anyway need not be narrowed first.
    const Expr* narrowed = AsCast(expr);
    const Expr* wide = narrowed && narrowed->dtype() == source.dtype ? AsCast(*narrowed) : nullptr;
    return wide && AsReadOf(*wide, name) ? Cast(expr.dtype(), *wide) : expr;
  });
  Stage copy = CopyOf(source, name);
  copy.value = Cast(dtype, copy.value);
  return AddStage(plan, position, StagePlan(copy));
}

Made CacheWrite(Plan& plan, const Operands& operands) {
  KDYNO_ASSIGN_OR_RETURN(const size_t position, plan.FindStage(operands.name(0)));
  StagePlan& copier = plan.stages[position];
  StagePlan local(copier.stage);
  local.stage.name = FreshName(plan, copier.name(), "_local");
  local.domain = copier.domain;

  KDYNO_RETURN_IF_ERROR(DropReductionLoops(copier, std::nullopt));
  copier.stage.reducer.reset();
  copier.stage.value = ReadOf(local.stage.tensor(), local.stage.axes);
  return AddStage(plan, position, std::move(local));
}

Made Rfactor(Plan& plan, const Operands& operands) {
  KDYNO_ASSIGN_OR_RETURN(const Plan::Place place, plan.FindLoop(operands.name(0)));
  if (!plan.var(place).reduces) return Refusal(operands.name(0), " does not reduce");
  StagePlan& total = plan.stages[place.stage];

  // The reduction loops, as they are now split and fused, become the new stage's axes.
  StagePlan reduction(total.stage);
  reduction.domain = total.domain;
  std::ranges::copy_if(total.relations, std::back_inserter(reduction.relations),
                       [&](const Relation& relation) { return total.var(relation.whole).reduces; });
  reduction.vars = total.vars;
  reduction.loops.resize(total.stage.axes.size());
  std::ranges::copy_if(total.loops, std::back_inserter(reduction.loops),
                       [&](const std::string& loop) { return total.var(loop).reduces; });
  const Nest nest = NestOver(reduction, WholeRegion(total.stage.tensor().shape));

  Stage partial = total.stage;
  partial.name = FreshName(plan, total.name(), "_partial");
  partial.reduction_axes.clear();
  Substitution unqualified;
  for (const std::string& loop : reduction.loops) {
    const Var var{loop, nest.extents.at(loop)};
    unqualified[total.Qualify(loop)] = var;
    if (!total.var(loop).reduces) continue;
    (loop == total.loops[place.loop] ? partial.axes : partial.reduction_axes).push_back(var);
  }
  partial.value = Substitute(Substitute(partial.value, nest.axes), unqualified);
  StagePlan producer(partial);
  for (const Index& guard : nest.term_guards) {
    producer.domain.push_back(Substitute(guard, unqualified));
  }

  KDYNO_RETURN_IF_ERROR(DropReductionLoops(total, partial.axes.back()));
  total.stage.value = ReadOf(partial.tensor(), partial.axes);
  return AddStage(plan, place.stage, std::move(producer));
}

Made MakeUnsigned(Plan& plan, const Operands& operands) {
  KDYNO_ASSIGN_OR_RETURN(const size_t position, plan.FindStage(operands.name(0)));
  KDYNO_ASSIGN_OR_RETURN(const Tensor source, plan.FindTensor(operands.name(1)));
  StagePlan& total = plan.stages[position];
  const Stage sum = total.stage;
  const Expr::Apply* product = AsApply(Primitive::kMul, sum.value);
  const auto widens_source = [&](const Expr& factor) {
    return AsCast(factor) && AsReadOf(*AsCast(factor), source.name);
  };
  if (sum.reducer != Reducer::kSum || sum.value.dtype() != Dtype::kI32 ||
      source.dtype != Dtype::kI8 || !product ||
      std::ranges::none_of(product->operands, widens_source)) {
    return Refusal(sum.name, " is not a sum in i32 of products with an i8 of ", source.name);
  }
  const size_t chosen = widens_source(product->operands[1]);
  const Expr& other = product->operands[1 - chosen];

  // a * b == a * (b + 128) - 128 * a, also where i32 wraps around.
  Stage shifted = CopyOf(source, FreshName(plan, source.name, "_unsigned"));
  shifted.value =
      Bitcast(Dtype::kU8, Apply(Primitive::kXor, {shifted.value, Constant(Dtype::kI8, -128)}));
  const Expr::Read& read = *AsCast(product->operands[chosen])->As<Expr::Read>();
  StagePlan raised(sum);
  raised.stage.name = FreshName(plan, sum.name, "_raised");
  raised.stage.value =
      other * Cast(Dtype::kI32, {Dtype::kU8, Expr::Read{shifted.name, read.subscripts}});
  raised.domain = total.domain;

  Stage others = sum;
  others.name = FreshName(plan, sum.name, "_excess");
  others.value = other;
  std::erase_if(others.axes, [&](const Var& axis) { return !Uses(other, total.domain, axis); });
  StagePlan excess(others);
  excess.domain = total.domain;

  KDYNO_RETURN_IF_ERROR(DropReductionLoops(total, std::nullopt));
  total.stage.reducer.reset();
  total.stage.value = ReadOf(raised.stage.tensor(), sum.axes) -
                      ReadOf(others.tensor(), others.axes) * Constant(Dtype::kI32, 128);
  plan.stages.insert(plan.stages.begin() + position, {StagePlan(shifted), excess, raised});
  return std::vector<Operand>{shifted.name, excess.name(), raised.name()};
}

}  // namespace kdyno::primitives
