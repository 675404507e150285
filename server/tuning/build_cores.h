#ifndef KDYNO_SERVER_TUNING_BUILD_CORES_H_
#define KDYNO_SERVER_TUNING_BUILD_CORES_H_

#include <filesystem>
#include <list>
#include <optional>
#include <set>
#include <stop_token>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "core/base/core_lease.h"
#include "core/base/mutex.h"

namespace kdyno {

// The cores on which all tuning jobs search and compile, first come, first served. Thread-safe.
//
// Timing has the right of way. A build takes only a core that no worker waits for, until it has
// found none for a while: then it gets in line, so that a busy worker cannot starve it.
class BuildCores {
 public:
  explicit BuildCores(std::vector<int> cpus,
                      std::filesystem::path cpu_folder = CoreLease::Options().cpu_folder);

  const std::vector<int>& cpus() const { return cpus_; }

  // Calls `work` on this thread, which meanwhile is pinned to a leased core that no other call has.
  // Cancelled if `stop` ends the wait.
  absl::Status Run(absl::FunctionRef<void(int cpu)> work, const std::stop_token& stop);

 private:
  std::optional<CoreLease> Acquire(const std::stop_token& stop);
  // For the first in line alone, so that the others neither poll nor take places in sysfs.
  std::optional<CoreLease> Seek(const std::stop_token& stop);

  const std::vector<int> cpus_;
  const std::filesystem::path cpu_folder_;
  Mutex mutex_;
  CondVar changed_;
  std::list<const void*> line_ ABSL_GUARDED_BY(mutex_);
  std::set<int> taken_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace kdyno

#endif  // KDYNO_SERVER_TUNING_BUILD_CORES_H_
