// A device whose kernels run on this machine's cores, natively or in a simulator. Each group has
// its cores to itself.
#ifndef KDYNO_WORKER_MEASURE_CORE_DEVICE_H_
#define KDYNO_WORKER_MEASURE_CORE_DEVICE_H_

#include <functional>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "worker/device.h"
#include "worker/measure/rig.h"
#include "worker/sandbox/sandbox.h"
#include "worker/sandbox/zygote.h"

namespace kdyno {

struct CoreUse {
  v1::WorkerInfo info;    // As Device::Describe gives it, but for `sandboxed`.
  std::vector<int> cpus;  // In order of preference.
  bool emulated = false;  // Every result is then marked as simulated.
  std::unique_ptr<Zygote> zygote;
  // For one group, on the cores that it has leased.
  std::function<std::unique_ptr<Rig>(SandboxHost, std::vector<int>)> make_rig;
};

absl::StatusOr<std::unique_ptr<Device>> CreateCoreDevice(DeviceOptions options, CoreUse use);

}  // namespace kdyno

#endif  // KDYNO_WORKER_MEASURE_CORE_DEVICE_H_
