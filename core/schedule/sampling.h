// The primitives that draw a decision. Each checks the one that it is given, if that is not empty.
// Otherwise it draws one, or with no `random` takes the most likely.
#ifndef KDYNO_CORE_SCHEDULE_SAMPLING_H_
#define KDYNO_CORE_SCHEDULE_SAMPLING_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/random.h"
#include "core/schedule/plan.h"
#include "core/schedule/primitives.h"
#include "core/schedule/trace.h"

namespace kdyno::primitives {

using Decision = std::vector<Operand>;

Made SampleTileSizes(const Plan& plan, const Operands& operands, Decision given, Random* random);
Made SampleCategory(const Plan& plan, const Operands& operands, Decision given, Random* random);
Made SampleComputeLocation(const Plan& plan, const Operands& operands, Decision given,
                           Random* random);

// Where ComputeAt could put a stage now: "root" first, then "inline" and loops.
std::vector<std::string> LegalLocations(const Plan& plan, const std::string& stage);

}  // namespace kdyno::primitives

#endif  // KDYNO_CORE_SCHEDULE_SAMPLING_H_
