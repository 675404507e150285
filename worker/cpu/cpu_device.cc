#include "worker/cpu/cpu_device.h"

#include <algorithm>
#include <utility>

#include "core/base/status_macros.h"
#include "core/target/host.h"
#include "worker/cpu/cpu_rig.h"
#include "worker/measure/core_device.h"
#include "worker/measure/machine.h"
#include "worker/measure/measure_group.h"

namespace kdyno {

absl::StatusOr<std::unique_ptr<Device>> CreateCpuDevice(DeviceOptions options,
                                                        const std::vector<int>& cpus) {
  CoreUse use = {.make_rig = [](SandboxHost host, std::vector<int> leased) {
    return std::make_unique<CpuRig>(std::move(host), std::move(leased));
  }};
  KDYNO_ASSIGN_OR_RETURN(use.cpus, ChooseCpus(cpus));
  KDYNO_ASSIGN_OR_RETURN(use.zygote, Zygote::Start(options.zygote_program,
                                                   {.readable_paths = options.readable_paths}));
  const int cores = static_cast<int>(use.cpus.size());
  use.info.set_target(DetectHostTarget(cores).ToJson());
  use.info.set_device_model(HostDeviceModel());
  use.info.set_memory_bytes(UsableMemoryBytes() / kMemoryPerTensorByte);
  use.info.set_slots(std::max(1, cores - (cpus.empty() ? 1 : 0)));
  return CreateCoreDevice(std::move(options), std::move(use));
}

}  // namespace kdyno
