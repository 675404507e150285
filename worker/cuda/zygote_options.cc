#include "worker/cuda/zygote_options.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_split.h"

namespace kdyno {
namespace {

namespace fs = std::filesystem;

// The first would have a launch wait at the gate that only the launcher opens. The others are set
// here.
constexpr std::array<std::string_view, 3> kWithheld = {
    "CUDA_LAUNCH_BLOCKING", "CUDA_VISIBLE_DEVICES", "CUDA_CACHE_DISABLE"};

std::string Variable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
  return value != nullptr ? value : "";
}

std::vector<fs::path> EntriesOf(const fs::path& folder, std::string_view prefix) {
  std::vector<fs::path> entries;
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(folder, error)) {
    if (entry.path().filename().native().starts_with(prefix)) entries.push_back(entry.path());
  }
  std::ranges::sort(entries);
  return entries;
}

std::vector<fs::path> LibraryFolders() {
  std::vector<fs::path> candidates;
  const std::string search_path = Variable("LD_LIBRARY_PATH");
  for (const std::string_view folder : absl::StrSplit(search_path, ':'))
    candidates.emplace_back(folder);
  std::vector<fs::path> toolkits = {Variable("CUDA_HOME"), Variable("CUDA_PATH"),
                                    Variable("CONDA_PREFIX"), "/opt/cuda"};
  for (const fs::path& toolkit : EntriesOf("/usr/local", "cuda")) toolkits.push_back(toolkit);
  for (const fs::path& toolkit : toolkits) {
    // Not `lib`, where Conda also has a C++ runtime that would take the place of ours.
    for (const char* folder : {"lib64", "targets/x86_64-linux/lib", "targets/aarch64-linux/lib",
                               "targets/sbsa-linux/lib"})
      candidates.push_back(toolkit / folder);
  }

  std::vector<fs::path> folders;
  for (const fs::path& candidate : candidates) {
    const auto has = [&](std::string_view prefix) { return !EntriesOf(candidate, prefix).empty(); };
    std::error_code error;
    const fs::path folder = fs::canonical(candidate, error);
    // Kernels may read them, so the others stay out.
    if (candidate.is_absolute() && std::ranges::count(folders, folder) == 0 &&
        std::ranges::any_of(std::array{"libcuda", "libcublas", "libcudnn", "libnvidia-", "libnvrtc",
                                       "libnvJitLink"},
                            has)) {
      folders.push_back(folder);
    }
  }
  return folders;
}

}  // namespace

Zygote::Options ZygoteOptionsFor(const Gpu& gpu) {
  Zygote::Options options = {
      .profile = SandboxProfile::kCuda,
      .library_folders = LibraryFolders(),
      // A cache of compiled PTX that outlived a sandbox would let one kernel replace another's
      // code.
      .environment = {"CUDA_VISIBLE_DEVICES=" + gpu.uuid, "CUDA_CACHE_DISABLE=1"}};
  // The driver has its compilers beside it.
  std::error_code error;
  if (const fs::path driver = fs::canonical(gpu.driver, error); !error)
    options.readable_paths = {gpu.driver.parent_path(), driver.parent_path()};
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view setting = *entry;
    if (setting.starts_with("CUDA_") &&
        std::ranges::count(kWithheld, setting.substr(0, setting.find('='))) == 0)
      options.environment.emplace_back(setting);
  }
  return options;
}

}  // namespace kdyno
