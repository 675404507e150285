// From where a user wants a kernel to run, to what it is compiled for and measured on.
#ifndef KDYNO_SERVER_TUNING_PLACEMENT_H_
#define KDYNO_SERVER_TUNING_PLACEMENT_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "core/target/routing.h"
#include "server/queue/queue.h"

namespace kdyno {

// A client's runner counts as a device model of its own, with this before its name.
inline constexpr std::string_view kRunnerModelPrefix = "runner:";

// The workers of one model that can take a job's candidates. Of several, the largest.
struct WorkerPool {
  int slots = 0;  // The batches that they can measure at once.
  // With their processor and model, and the threads as num-cores.
  v1::Placement pinned;
  // If there are none: what was asked for, and what is there.
  std::string mismatch;
};

absl::StatusOr<WorkerPool> FindPool(Queue& queue, const v1::Placement& placement,
                                    int64_t tensor_bytes);

// A target that names no processor gets this machine's.
absl::StatusOr<v1::Placement> PinToClient(const v1::Placement& placement, std::string_view runner);

// Whether a kernel that was tuned for `tuned` is one for `wanted`, threads apart. What `wanted`
// leaves open of its processor may be anything.
bool Serves(const Target& tuned, const Target& wanted);

}  // namespace kdyno

#endif  // KDYNO_SERVER_TUNING_PLACEMENT_H_
