#ifndef KDYNO_WORKER_CPU_CPU_DEVICE_H_
#define KDYNO_WORKER_CPU_CPU_DEVICE_H_

#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "worker/device.h"

namespace kdyno {

// Starts the zygote, and returns this machine's CPUs as a device. `cpus` are those to time on. If
// there are none: one thread of each core that this process may use, with one core left to the rest
// of the machine unless a candidate needs them all. Of big and little cores, it takes the big.
absl::StatusOr<std::unique_ptr<Device>> CreateCpuDevice(DeviceOptions options,
                                                        const std::vector<int>& cpus = {});

}  // namespace kdyno

#endif  // KDYNO_WORKER_CPU_CPU_DEVICE_H_
