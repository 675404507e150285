#include "core/hexagon/simulator.h"

#include <cstdlib>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "core/base/process.h"

namespace kdyno {

absl::StatusOr<std::filesystem::path> FindHexagonSimulator() {
  std::vector<std::string> names = {"qemu-hexagon", "qemu-hexagon-static"};
  if (const char* toolchain = std::getenv("KDYNO_TOOLCHAIN")) {
    names.push_back(absl::StrCat(toolchain, "/bin/qemu-hexagon"));
  }
  for (const std::string& name : names) {
    if (const auto program = FindProgram(name)) return *program;
  }
  return absl::FailedPreconditionError(
      "the Hexagon simulator needs qemu-hexagon, which is not on PATH: install QEMU 7.2 or later "
      "for user mode, as with `apt-get install qemu-user` or `dnf install qemu-user`");
}

}  // namespace kdyno
