// What the property tests draw their cases from.
#ifndef KDYNO_TESTS_PROPERTY_CASES_H_
#define KDYNO_TESTS_PROPERTY_CASES_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "core/base/random.h"
#include "core/op/workload.h"

namespace kdyno {

// A number from the environment.
int64_t Setting(const char* name, int64_t otherwise);

// Small, and mostly awkward.
int64_t DrawSize(Random& random);

// One of odd_ops.h.
absl::StatusOr<Workload> DrawOddOp(Random& random);
absl::StatusOr<Workload> DrawConversions(Random& random);

}  // namespace kdyno

#endif  // KDYNO_TESTS_PROPERTY_CASES_H_
