#ifndef KDYNO_CORE_SCHEDULE_BUILD_LOOPS_H_
#define KDYNO_CORE_SCHEDULE_BUILD_LOOPS_H_

#include "absl/status/statusor.h"
#include "core/schedule/plan.h"
#include "core/schedule/program.h"

namespace kdyno {

// A plan's loops, each over its whole extent, with an If wherever an iteration may have no work.
// A plan is legal exactly if this succeeds.
absl::StatusOr<Program> BuildLoops(const Plan& plan);

}  // namespace kdyno

#endif  // KDYNO_CORE_SCHEDULE_BUILD_LOOPS_H_
