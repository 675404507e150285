// What this machine gives a worker.
#ifndef KDYNO_WORKER_MEASURE_MACHINE_H_
#define KDYNO_WORKER_MEASURE_MACHINE_H_

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "worker/sandbox/protocol.h"

namespace kdyno {

// The CPUs to time on, in order of preference, as CreateCpuDevice takes them.
absl::StatusOr<std::vector<int>> ChooseCpus(std::vector<int> requested);

// Reports what keeps kernels from being confined: in a warning if that is `allowed`, and otherwise
// in an error.
absl::Status AllowUnconfined(const std::string& cause, bool allowed);

// Whether kernels are fully confined. If not, it says what is missing and what they could then do.
absl::StatusOr<bool> CheckProtections(const Protections& protections, bool allow_unconfined);

}  // namespace kdyno

#endif  // KDYNO_WORKER_MEASURE_MACHINE_H_
