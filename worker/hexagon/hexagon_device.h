#ifndef KDYNO_WORKER_HEXAGON_HEXAGON_DEVICE_H_
#define KDYNO_WORKER_HEXAGON_HEXAGON_DEVICE_H_

#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "worker/device.h"

namespace kdyno {

// Finds QEMU and tries it in a sandbox, and returns it as a device with a simulator on each of
// `cpus`. If there are none: on each core that this process may use.
absl::StatusOr<std::unique_ptr<Device>> CreateHexagonDevice(DeviceOptions options,
                                                            const std::vector<int>& cpus = {});

}  // namespace kdyno

#endif  // KDYNO_WORKER_HEXAGON_HEXAGON_DEVICE_H_
