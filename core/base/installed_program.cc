#include "core/base/installed_program.h"

#include <cstdlib>
#include <optional>
#include <system_error>

#include "absl/strings/str_cat.h"
#include "core/base/file.h"
#include "core/base/process.h"

namespace kdyno {
namespace {

namespace fs = std::filesystem;

bool IsKdynoItself() {
  std::error_code error;
  const fs::path name = fs::read_symlink("/proc/self/exe", error).filename();
  return name == "kdyno" || name == "kdyno-coordinator";
}

}  // namespace

absl::StatusOr<fs::path> InstalledProgram(std::string_view name) {
  if (absl::StatusOr<fs::path> sibling = SiblingProgram(name); sibling.ok() || IsKdynoItself()) {
    return sibling;
  }
  const char* const named = std::getenv("KDYNO_BIN");
  const std::string_view command = named != nullptr && *named != '\0' ? named : "kdyno";
  const std::optional<fs::path> kdyno = FindProgram(command);
  if (!kdyno) {
    return absl::NotFoundError(absl::StrCat(name, " is missing, since there is no '", command,
                                            "': put kdyno on PATH, or set KDYNO_BIN to its path"));
  }
  std::error_code error;
  fs::path program = fs::canonical(*kdyno, error).parent_path() / name;
  if (error || !FindProgram(program.native())) {
    return absl::NotFoundError(absl::StrCat(name, " is missing beside ", kdyno->native(),
                                            ": set KDYNO_BIN to an installed kdyno"));
  }
  return program;
}

}  // namespace kdyno
