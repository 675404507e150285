#include "worker/cpu/cpu_device.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/base/status_macros.h"
#include "core/target/arm_cores.h"
#include "core/target/host.h"
#include "worker/cpu/cpu_rig.h"
#include "worker/measure/core_device.h"
#include "worker/measure/emulation.h"
#include "worker/measure/machine.h"
#include "worker/measure/measure_group.h"
#include "worker/measure/memory_limit.h"

namespace kdyno {
namespace {

// A time must not depend on the core that it was taken on, so big and little ones never mix.
absl::StatusOr<std::vector<int>> ChooseAlikeCpus(const std::vector<int>& requested) {
  KDYNO_ASSIGN_OR_RETURN(const std::vector<int> cpus, ChooseCpus(requested));
  std::vector<int> alike = FastestAlike(ReadArmCores(), cpus);
  if (requested.empty() || alike.size() == cpus.size()) return alike;
  std::ranges::sort(alike);
  return absl::InvalidArgumentError(
      absl::StrCat("--cpus names cores that are not alike, of which ", absl::StrJoin(alike, ","),
                   " are the fastest: start one worker for each kind"));
}

}  // namespace

absl::StatusOr<std::unique_ptr<Device>> CreateCpuDevice(DeviceOptions options,
                                                        const std::vector<int>& cpus) {
  CoreUse use = {.make_rig = [](SandboxHost host, std::vector<int> leased) {
    return std::make_unique<CpuRig>(std::move(host), std::move(leased));
  }};
  KDYNO_ASSIGN_OR_RETURN(use.cpus, ChooseAlikeCpus(cpus));
  use.emulated = IsEmulated();
  Zygote::Options zygote = {.readable_paths = options.readable_paths};
  if (use.emulated) zygote.environment = EmulatorSettings();
  KDYNO_ASSIGN_OR_RETURN(use.zygote, Zygote::Start(options.zygote_program, zygote));
  const int cores = static_cast<int>(use.cpus.size());
  use.info.set_target(DetectHostTarget(cores, use.cpus[0]).ToJson());
  use.info.set_device_model(
      absl::StrCat(use.emulated ? kEmulatedModelPrefix : "", HostDeviceModel(use.cpus[0])));
  use.info.set_memory_bytes(UsableMemoryBytes() / kMemoryPerTensorByte);
  use.info.set_slots(std::max(1, cores - (cpus.empty() ? 1 : 0)));
  return CreateCoreDevice(std::move(options), std::move(use));
}

}  // namespace kdyno
