// The primitives that set a field of a loop's IterVarAttr.
#include <algorithm>
#include <array>

#include "absl/algorithm/container.h"
#include "absl/strings/str_join.h"
#include "core/base/status_macros.h"
#include "core/schedule/primitives.h"
#include "core/schedule/tensor_intrinsic.h"

namespace kdyno::primitives {
namespace {

constexpr int64_t kLargestSetting = 4096;

constexpr std::array<std::string_view, 7> kThreads = {"blockIdx.x",  "blockIdx.y",  "blockIdx.z",
                                                      "threadIdx.x", "threadIdx.y", "threadIdx.z",
                                                      "vthread"};

constexpr std::array kPragmas = {kAutoUnrollMaxStep, kSpreadPrefetch, kPipelineStages,
                                 kResidentBlocks};

absl::Status RequireWithin(std::string_view what, int64_t value, int64_t least, int64_t most) {
  if (value >= least && value <= most) return absl::OkStatus();
  return Refusal("the ", what, " must be from ", least, " to ", most);
}

// A loop that does not yet say how it runs.
absl::StatusOr<IterVar*> FindPlainLoop(Plan& plan, std::string_view loop) {
  KDYNO_ASSIGN_OR_RETURN(const Plan::Place place, plan.FindLoop(loop));
  IterVar& var = plan.var(place);
  if (var.attr.iter_type == IterType::kSerial && var.attr.bind_thread.empty()) return &var;
  return Refusal(loop, " is already ",
                 var.attr.bind_thread.empty() ? NameOf(var.attr.iter_type) : "bound");
}

Made SetType(Plan& plan, std::string_view loop, IterType type) {
  KDYNO_ASSIGN_OR_RETURN(IterVar * var, FindPlainLoop(plan, loop));
  if (var->reduces && type != IterType::kUnrolled) {
    return Refusal(loop, " reduces, so its iterations depend on one another; rfactor it first");
  }
  var->attr.iter_type = type;
  return Nothing();
}

}  // namespace

Made Unroll(Plan& plan, const Operands& operands) {
  return SetType(plan, operands.name(0), IterType::kUnrolled);
}

Made Vectorize(Plan& plan, const Operands& operands) {
  return SetType(plan, operands.name(0), IterType::kVectorized);
}

Made Parallel(Plan& plan, const Operands& operands) {
  return SetType(plan, operands.name(0), IterType::kParallel);
}

Made Bind(Plan& plan, const Operands& operands) {
  KDYNO_ASSIGN_OR_RETURN(IterVar * var, FindPlainLoop(plan, operands.name(0)));
  const std::string& thread = operands.name(1);
  if (!absl::c_contains(kThreads, thread)) {
    return Refusal("there is no index '", thread, "'; there are ", absl::StrJoin(kThreads, ", "));
  }
  if (var->reduces && !thread.starts_with("threadIdx")) {
    return Refusal(operands.name(0), " reduces, which only the threads of one block can share");
  }
  var->attr.bind_thread = thread;
  return Nothing();
}

Made Prefetch(Plan& plan, const Operands& operands) {
  KDYNO_ASSIGN_OR_RETURN(const Plan::Place place, plan.FindLoop(operands.name(0)));
  KDYNO_RETURN_IF_ERROR(plan.FindTensor(operands.name(1)).status());
  KDYNO_RETURN_IF_ERROR(RequireWithin("offset", operands.number(2), 1, kLargestSetting));
  IterVarAttr& attr = plan.var(place).attr;
  attr.prefetch_data.push_back(operands.name(1));
  attr.prefetch_offset.push_back(operands.number(2));
  return Nothing();
}

Made Tensorize(Plan& plan, const Operands& operands) {
  KDYNO_ASSIGN_OR_RETURN(IterVar * var, FindPlainLoop(plan, operands.name(0)));
  KDYNO_RETURN_IF_ERROR(FindTensorIntrinsic(operands.name(1)).status());
  var->attr.iter_type = IterType::kTensorized;
  var->attr.tensor_intrin = operands.name(1);
  return Nothing();
}

Made StorageAlign(Plan& plan, const Operands& operands) {
  const std::string& loop = operands.name(0);
  KDYNO_ASSIGN_OR_RETURN(const size_t position, plan.FindStage(loop.substr(0, loop.find('.'))));
  StagePlan& stage = plan.stages[position];
  if (plan.IsOutput(stage.name())) {
    return Refusal(stage.name(), " is an output, whose layout is fixed");
  }
  const std::vector<std::string> dimensions = stage.Dimensions();
  const auto found = std::ranges::find_if(
      dimensions, [&](const std::string& dimension) { return stage.Qualify(dimension) == loop; });
  if (found == dimensions.end()) {
    return Refusal(loop, " is not a dimension of its buffer; those are ",
                   absl::StrJoin(dimensions, ", "));
  }
  KDYNO_RETURN_IF_ERROR(RequireWithin("factor", operands.number(1), 1, kLargestSetting));
  KDYNO_RETURN_IF_ERROR(RequireWithin("offset", operands.number(2), 0, operands.number(1) - 1));
  stage.var(*found).attr.dim_align_factor = operands.number(1);
  stage.var(*found).attr.dim_align_offset = operands.number(2);
  return Nothing();
}

Made Pragma(Plan& plan, const Operands& operands) {
  KDYNO_ASSIGN_OR_RETURN(const Plan::Place place, plan.FindLoop(operands.name(0)));
  const std::string& key = operands.name(1);
  if (!absl::c_contains(kPragmas, key)) {
    return Refusal("there is no pragma '", key, "'; there are ", absl::StrJoin(kPragmas, ", "));
  }
  KDYNO_RETURN_IF_ERROR(RequireWithin("value", operands.number(2), 0, kLargestSetting));
  IterVarAttr& attr = plan.var(place).attr;
  if (absl::c_contains(attr.pragma_keys, key)) return Refusal(operands.name(0), " has ", key);
  attr.pragma_keys.push_back(key);
  attr.pragma_values.push_back(operands.number(2));
  return Nothing();
}

}  // namespace kdyno::primitives
