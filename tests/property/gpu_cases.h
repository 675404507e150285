// Workloads and code for the property tests of GPUs.
#ifndef KDYNO_TESTS_PROPERTY_GPU_CASES_H_
#define KDYNO_TESTS_PROPERTY_GPU_CASES_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/random.h"
#include "core/op/op.h"
#include "core/op/workload.h"
#include "core/schedule/schedule.h"
#include "core/target/target.h"

namespace kdyno {

// Those that users can name.
std::vector<const Op*> BuiltInOps();

// A product with several tiles, whole or not, of a dtype that tensor cores take or of another.
absl::StatusOr<Workload> DrawProduct(Random& random);

// One with rows, or a reduction, long enough for several warps or launches.
absl::StatusOr<Workload> DrawLongRows(Random& random);

Target GpuTarget(int capability);

// What a tuner would send to a worker.
absl::StatusOr<std::string> PtxOf(const Schedule& schedule, const Target& target);

}  // namespace kdyno

#endif  // KDYNO_TESTS_PROPERTY_GPU_CASES_H_
