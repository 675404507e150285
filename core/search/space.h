// The schedules worth trying for a computation, derived from its expressions and from the target.
#ifndef KDYNO_CORE_SEARCH_SPACE_H_
#define KDYNO_CORE_SEARCH_SPACE_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "core/op/computation.h"
#include "core/schedule/schedule.h"
#include "core/target/target.h"

namespace kdyno {

// The one that takes the most likely decision each time.
absl::StatusOr<Schedule> DefaultSchedule(const Computation& computation, const Target& target);

// One drawn at random. A seed gives the same one on every machine, for the same processor. For a
// GPU, it keeps within the threads, the shared memory and the registers that a block may have.
absl::StatusOr<Schedule> SampleSchedule(const Computation& computation, const Target& target,
                                        uint64_t seed);

// Why a search should not measure a schedule: it does not lower for the target, or would spill a
// GPU's registers.
absl::Status CheckFits(const Schedule& schedule, const Target& target);

}  // namespace kdyno

#endif  // KDYNO_CORE_SEARCH_SPACE_H_
