#ifndef KDYNO_CLIENT_BUILD_BUILD_CORE_H_
#define KDYNO_CLIENT_BUILD_BUILD_CORE_H_

#include <span>
#include <stop_token>

#include "absl/status/statusor.h"
#include "core/base/core_lease.h"

namespace kdyno {

// Waits for one of `cpus` that nothing is being timed on, and pins the calling thread to it.
absl::StatusOr<CoreLease> MoveToFreeCore(std::span<const int> cpus, const std::stop_token& stop);

}  // namespace kdyno

#endif  // KDYNO_CLIENT_BUILD_BUILD_CORE_H_
