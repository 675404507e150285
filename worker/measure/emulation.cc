#include "worker/measure/emulation.h"

#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"

namespace kdyno {

bool IsEmulated() {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): a worker sets no variable.
  const std::string_view told = absl::NullSafeStringView(std::getenv("KDYNO_SIMULATED"));
  if (!told.empty() && told != "0") return true;
  // An emulator answers the first with the program that it runs, and leaves the second to Linux.
  std::error_code error;
  const auto claimed = std::filesystem::read_symlink("/proc/self/exe", error);
  const auto running =
      std::filesystem::read_symlink(absl::StrCat("/proc/self/task/", gettid(), "/exe"), error);
  return !claimed.empty() && !running.empty() && claimed != running;
}

std::vector<std::string> EmulatorSettings() {
  std::vector<std::string> settings;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (std::string_view(*entry).starts_with("QEMU_")) settings.emplace_back(*entry);
  }
  return settings;
}

}  // namespace kdyno
