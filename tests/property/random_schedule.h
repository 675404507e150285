#ifndef KDYNO_TESTS_PROPERTY_RANDOM_SCHEDULE_H_
#define KDYNO_TESTS_PROPERTY_RANDOM_SCHEDULE_H_

#include "absl/status/statusor.h"
#include "core/base/random.h"
#include "core/schedule/schedule.h"
#include "core/target/target.h"

namespace kdyno {

// A legal schedule: any primitives in any order, on the plain loops or on a schedule of the search
// space whose decisions have been upset. Few are sensible.
absl::StatusOr<Schedule> RandomSchedule(const Computation& computation, const Target& target,
                                        Random& random);

}  // namespace kdyno

#endif  // KDYNO_TESTS_PROPERTY_RANDOM_SCHEDULE_H_
