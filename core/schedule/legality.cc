#include "core/schedule/legality.h"

#include <algorithm>

#include "core/base/status_macros.h"

namespace kdyno {
namespace {

// A vectorized or tensorized loop becomes single instructions, with no room for anything between.
absl::Status RequireNothingInside(const Plan& plan, Plan::Place place, std::string_view why) {
  const std::string loop =
      plan.stages[place.stage].Qualify(plan.stages[place.stage].loops[place.loop]);
  const auto guest = std::ranges::find(plan.stages, loop, &StagePlan::location);
  if (guest != plan.stages.end()) {
    return Refusal(guest->name(), " cannot be computed at ", loop, ", since ", why);
  }
  if (!plan.var(place).attr.prefetch_data.empty()) {
    return Refusal(loop, " cannot prefetch, since ", why);
  }
  return absl::OkStatus();
}

absl::Status CheckVectorized(const Plan& plan, const Nest& nest, Plan::Place place) {
  const Var& loop = nest.loops[place.loop];
  if (place.loop + 1 != nest.loops.size()) {
    return Refusal("a vectorized loop must be innermost, but ", nest.loops.back().name,
                   " is inside ", loop.name);
  }
  if (loop.extent > kMostLanes) {
    return Refusal(loop.name, " has ", loop.extent, " iterations, and a vectorized loop at most ",
                   kMostLanes, "; split it first");
  }
  return RequireNothingInside(plan, place, "it is vectorized");
}

absl::Status CheckTensorized(const Plan& plan, const Nest& nest, Plan::Place place) {
  const std::string why = absl::StrCat(nest.loops[place.loop].name, " is tensorized");
  for (Plan::Place inner = place; inner.loop < nest.loops.size(); ++inner.loop) {
    KDYNO_RETURN_IF_ERROR(RequireNothingInside(plan, inner, why));
    const IterVarAttr& attr = plan.var(inner).attr;
    if (inner.loop > place.loop &&
        (attr.iter_type != IterType::kSerial || !attr.bind_thread.empty())) {
      return Refusal(nest.loops[inner.loop].name, " must stay plain, since ", why);
    }
  }
  return absl::OkStatus();
}

// Two loops, one inside the other, cannot both have the same threads.
absl::Status CheckThreads(const Plan& plan, const Nest& nest, Plan::Place place) {
  const IterVarAttr& attr = plan.var(place).attr;
  const std::string& loop = nest.loops[place.loop].name;
  for (size_t outer = 0; outer < place.loop; ++outer) {
    if (!attr.bind_thread.empty() && attr.bind_thread != "vthread" &&
        attr.bind_thread == plan.var({place.stage, outer}).attr.bind_thread) {
      return Refusal(nest.loops[outer].name, " and ", loop, " are both bound to ",
                     attr.bind_thread);
    }
  }
  if (attr.iter_type != IterType::kParallel) return absl::OkStatus();
  std::vector<std::string> around = nest.enclosing;
  for (size_t outer = 0; outer < place.loop; ++outer) around.push_back(nest.loops[outer].name);
  for (const std::string& outer : around) {
    if (plan.var(*plan.FindLoop(outer)).attr.iter_type == IterType::kParallel) {
      return Refusal(loop, " and ", outer, " are both parallel, one inside the other; fuse them, ",
                     "or choose one");
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckLoopAttributes(const Plan& plan, std::span<const Nest> nests) {
  for (size_t stage = 0; stage < nests.size(); ++stage) {
    const Nest& nest = nests[stage];
    for (Plan::Place place = {stage, 0}; place.loop < nest.loops.size(); ++place.loop) {
      const IterType type = plan.var(place).attr.iter_type;
      if (type == IterType::kVectorized) KDYNO_RETURN_IF_ERROR(CheckVectorized(plan, nest, place));
      if (type == IterType::kTensorized) KDYNO_RETURN_IF_ERROR(CheckTensorized(plan, nest, place));
      KDYNO_RETURN_IF_ERROR(CheckThreads(plan, nest, place));
    }
  }
  return absl::OkStatus();
}

}  // namespace kdyno
