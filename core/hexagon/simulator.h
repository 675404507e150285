#ifndef KDYNO_CORE_HEXAGON_SIMULATOR_H_
#define KDYNO_CORE_HEXAGON_SIMULATOR_H_

#include <filesystem>

#include "absl/status/statusor.h"

namespace kdyno {

// QEMU's program for Hexagon: the one on $PATH, or else the one that the set-up has put in
// $KDYNO_TOOLCHAIN. The error says what to install.
absl::StatusOr<std::filesystem::path> FindHexagonSimulator();

}  // namespace kdyno

#endif  // KDYNO_CORE_HEXAGON_SIMULATOR_H_
