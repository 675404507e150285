#include "core/target/host.h"

#include <sys/auxv.h>

#include <map>
#include <set>
#include <string_view>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "core/base/file.h"
#include "core/base/text.h"
#include "core/target/arm_cores.h"
#include "core/target/processor.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/TargetParser/Host.h"

namespace kdyno {
namespace {

// The distinct values of a field of /proc/cpuinfo, with their spacing evened out.
std::set<std::string> CpuInfoValues(std::string_view cpuinfo, std::string_view field) {
  std::set<std::string> values;
  for (const std::string_view line : absl::StrSplit(cpuinfo, '\n')) {
    std::pair<std::string, std::string> entry = absl::StrSplit(line, absl::MaxSplits(':', 1));
    if (absl::StripAsciiWhitespace(entry.first) != field) continue;
    absl::RemoveExtraAsciiWhitespace(&entry.second);
    values.insert(std::move(entry.second));
  }
  return values;
}

std::optional<ArmCore> FindArmCore(std::optional<int> cpu) {
  if (!cpu) return std::nullopt;
  const ArmCores cores = ReadArmCores();
  return cores.contains(*cpu) ? std::optional(cores.at(*cpu)) : std::nullopt;
}

std::map<std::string, bool> DetectFeatures(std::string_view architecture) {
  if (architecture == "aarch64") return ArmFeatures(getauxval(AT_HWCAP), getauxval(AT_HWCAP2));
  std::map<std::string, bool> features;
  for (const auto& [name, present] : llvm::sys::getHostCPUFeatures())
    features.emplace(name, present);
  return features;
}

}  // namespace

Target DetectHostTarget(int num_cores, std::optional<int> cpu) {
  const std::optional<ArmCore> core = FindArmCore(cpu);
  const std::string triple = HostTriple();
  Processor processor = {.architecture = TripleArchitecture(triple),
                         .cpu = core ? core->name : llvm::sys::getHostCPUName().str()};
  if (!absl::c_linear_search(KnownCpus(processor.architecture), processor.cpu)) {
    processor.cpu = "generic";
  }

  const std::map<std::string, bool> detected = DetectFeatures(processor.architecture);
  for (const std::string& feature : KnownFeatures(processor.architecture)) {
    if (detected.contains(feature) && detected.at(feature))
      processor.attributes.push_back("+" + feature);
  }
  absl::c_sort(processor.attributes);
  for (const std::string& feature : processor.Features()) {
    if (detected.contains(feature) && !detected.at(feature)) {
      processor.attributes.push_back("-" + feature);
    }
  }
  return Target::Create({{"kind", "llvm"},
                         {"mtriple", triple},
                         {"mcpu", processor.cpu},
                         {"mattr", processor.attributes},
                         {"num-cores", num_cores}})
      .value();
}

std::string HostDeviceModel(std::optional<int> cpu) {
  if (const std::optional<ArmCore> core = FindArmCore(cpu)) return core->model;
  const std::string cpuinfo = ReadFile("/proc/cpuinfo").value_or("");
  std::set<std::string> brands = CpuInfoValues(cpuinfo, "model name");
  if (brands.empty()) brands = {HostTriple()};
  return ToValidUtf8(
      absl::StrCat(absl::StrJoin(brands, " + "), " (", llvm::sys::getHostCPUName().str(), ")"));
}

}  // namespace kdyno
