#ifndef KDYNO_CORE_SCHEDULE_LEGALITY_H_
#define KDYNO_CORE_SCHEDULE_LEGALITY_H_

#include <cstdint>
#include <span>

#include "absl/status/status.h"
#include "core/schedule/nest.h"
#include "core/schedule/plan.h"

namespace kdyno {

// Of a vectorized loop.
inline constexpr int64_t kMostLanes = 256;

// Refuses attributes that do not suit their loop's place among the others.
absl::Status CheckLoopAttributes(const Plan& plan, std::span<const Nest> nests);

}  // namespace kdyno

#endif  // KDYNO_CORE_SCHEDULE_LEGALITY_H_
