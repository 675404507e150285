#include "client/build/build_core.h"

#include <chrono>

#include "core/base/cpus.h"
#include "core/base/pause.h"
#include "core/base/status_macros.h"

namespace kdyno {
namespace {

// Long enough for a group of slow kernels, which holds its cores throughout.
constexpr std::chrono::minutes kLeasePatience(5);

}  // namespace

absl::StatusOr<CoreLease> MoveToFreeCore(std::span<const int> cpus, const std::stop_token& stop) {
  CoreLease lease = CoreLease::Acquire(
      cpus, 1, {.patience = kLeasePatience, .give_up = [&] { return stop.stop_requested(); }});
  if (stop.stop_requested()) return Interrupted();
  KDYNO_RETURN_IF_ERROR(PinThisThread(lease.cpus()));
  return lease;
}

}  // namespace kdyno
