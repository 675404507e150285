#include "client/doctor/governor.h"

#include <map>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/base/file.h"

namespace kdyno {
namespace {

constexpr char kSteady[] = "performance";

// Empty if there is none.
std::string Setting(const std::filesystem::path& path) {
  return std::string(absl::StripAsciiWhitespace(ReadFile(path).value_or("")));
}

}  // namespace

Finding CheckGovernor(std::span<const int> cpus, const std::filesystem::path& cpu_folder) {
  std::map<std::string, int> counts;
  for (const int cpu : cpus) {
    const std::string governor =
        Setting(cpu_folder / absl::StrCat("cpu", cpu) / "cpufreq/scaling_governor");
    if (!governor.empty()) ++counts[governor];
  }
  if (counts.empty()) {
    return {Finding::kSkipped, "Linux does not control the clock here, as in a virtual machine"};
  }

  std::vector<std::string> parts;
  parts.reserve(counts.size() + 1);
  for (const auto& [governor, count] : counts) {
    parts.push_back(absl::StrCat(governor, " on ", count, " of ", cpus.size(), " CPUs"));
  }
  if (Setting(cpu_folder / "intel_pstate/no_turbo") == "0" ||
      Setting(cpu_folder / "cpufreq/boost") == "1") {
    parts.emplace_back("with turbo boost");
  }
  const std::string message = absl::StrJoin(parts, ", ");
  if (counts.size() == 1 && counts.contains(kSteady)) return {Finding::kOk, message};
  return {Finding::kWarning, message + ": times may move with the clock",
          absl::StrCat("echo ", kSteady, " | sudo tee ", cpu_folder.native(),
                       "/cpu*/cpufreq/scaling_governor")};
}

}  // namespace kdyno
