// This machine's processor.
#ifndef KDYNO_CORE_TARGET_HOST_H_
#define KDYNO_CORE_TARGET_HOST_H_

#include <optional>
#include <string>
#include <string_view>

#include "core/target/target.h"

namespace kdyno {

// An llvm target with mtriple, mcpu, mattr and `num_cores`, which must be positive. Its mattr turns
// off whatever the mcpu implies and this machine lacks, as virtual machines often do. Where cores
// differ, `cpu` says which is meant.
Target DetectHostTarget(int num_cores, std::optional<int> cpu = std::nullopt);

// Equal only for machines whose times are comparable: "AMD EPYC 9R14 (znver4)".
std::string HostDeviceModel(std::optional<int> cpu = std::nullopt);

// Starts the device model of a worker that runs in an emulator, which keeps its times apart from
// those of the real device.
inline constexpr std::string_view kEmulatedModelPrefix = "emulated ";

}  // namespace kdyno

#endif  // KDYNO_CORE_TARGET_HOST_H_
