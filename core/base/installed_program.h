// Finds kdyno's programs from code that users also link into programs of their own.
#ifndef KDYNO_CORE_BASE_INSTALLED_PROGRAM_H_
#define KDYNO_CORE_BASE_INSTALLED_PROGRAM_H_

#include <filesystem>
#include <string_view>

#include "absl/status/statusor.h"

namespace kdyno {

// Beside the running program, else beside the kdyno at $KDYNO_BIN or on $PATH. kdyno's own programs
// look only beside themselves, since another folder may hold another release.
absl::StatusOr<std::filesystem::path> InstalledProgram(std::string_view name);

}  // namespace kdyno

#endif  // KDYNO_CORE_BASE_INSTALLED_PROGRAM_H_
