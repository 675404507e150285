#include "core/target/arm_cores.h"

#include <algorithm>
#include <iterator>
#include <string_view>
#include <tuple>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "core/base/file.h"
#include "core/base/text.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/TargetParser/Host.h"

namespace kdyno {
namespace {

namespace fs = std::filesystem;

// The clusters of one chip may be binned a step or two apart.
constexpr double kLeastLikeClock = 0.95;

// Each feature's bit, by Linux's <asm/hwcap.h> for arm64.
using FeatureBit = std::pair<std::string_view, int>;
constexpr FeatureBit kInHwcap[] = {
    {"fp-armv8", 0}, {"neon", 1},      {"aes", 4},       {"sha2", 6},     {"crc", 7},
    {"lse", 8},      {"fullfp16", 10}, {"rdm", 12},      {"jsconv", 13},  {"complxnum", 14},
    {"rcpc", 15},    {"sha3", 17},     {"sm4", 19},      {"dotprod", 20}, {"sve", 22},
    {"fp16fml", 23}, {"lse2", 25},     {"rcpc-immo", 26}};
constexpr FeatureBit kInHwcap2[] = {{"sve2", 1},  {"fptoint", 8}, {"i8mm", 13},
                                    {"bf16", 14}, {"cssc", 34},   {"sve2p1", 36},
                                    {"mops", 43}, {"rcpc3", 46},  {"lse128", 47}};

std::map<std::string_view, std::string_view> FieldsOf(std::string_view paragraph) {
  std::map<std::string_view, std::string_view> fields;
  for (const std::string_view line : absl::StrSplit(paragraph, '\n')) {
    const std::pair<std::string_view, std::string_view> field =
        absl::StrSplit(line, absl::MaxSplits(':', 1));
    fields[absl::StripAsciiWhitespace(field.first)] = absl::StripAsciiWhitespace(field.second);
  }
  return fields;
}

int64_t NumberIn(const fs::path& file) {
  int64_t number;
  return absl::SimpleAtoi(ReadFile(file).value_or(""), &number) ? number : 0;
}

// A device tree names the board first, and its chip last. Servers have none.
std::string ChipOf(const fs::path& root) {
  const std::string compatible = ReadFile(root / "proc/device-tree/compatible").value_or("");
  const std::vector<std::string> names = absl::StrSplit(compatible, '\0', absl::SkipEmpty());
  return names.empty() ? "" : names.back();
}

// An Arm core has no brand string, and one design is sold with many caches and clocks.
std::string ModelOf(const ArmCore& core, const std::string& chip) {
  const std::string clock =
      core.top_khz > 0 ? absl::StrFormat(" at %.1f GHz", static_cast<double>(core.top_khz) / 1e6)
                       : "";
  return ToValidUtf8(
      absl::StrCat(chip.empty() ? "Arm " + core.design : chip, clock, " (", core.name, ")"));
}

}  // namespace

ArmCores ReadArmCores(const fs::path& root) {
  const std::string cpuinfo = ReadFile(root / "proc/cpuinfo").value_or("");
  const std::string chip = ChipOf(root);
  ArmCores cores;
  for (const std::string_view paragraph : absl::StrSplit(cpuinfo, "\n\n")) {
    auto fields = FieldsOf(paragraph);
    int cpu;
    if (!fields.contains("CPU part") || !absl::SimpleAtoi(fields["processor"], &cpu)) continue;
    const fs::path folder = root / absl::StrCat("sys/devices/system/cpu/cpu", cpu);
    ArmCore& core = cores[cpu];
    core = {.design = absl::StrCat(fields["CPU implementer"], "/", fields["CPU part"]),
            // Given the whole file, LLVM would name one core for all.
            .name = llvm::sys::detail::getHostCPUNameForARM(paragraph).str(),
            .capacity = NumberIn(folder / "cpu_capacity"),
            .top_khz = NumberIn(folder / "cpufreq/cpuinfo_max_freq")};
    core.model = ModelOf(core, chip);
  }
  return cores;
}

std::vector<int> FastestAlike(const ArmCores& cores, std::span<const int> cpus) {
  if (cpus.empty() || !std::ranges::all_of(cpus, [&](int cpu) { return cores.contains(cpu); })) {
    return {cpus.begin(), cpus.end()};
  }
  // Where nothing else tells, the big cores usually have the highest numbers.
  const ArmCore& fastest = cores.at(std::ranges::max(cpus, {}, [&](int cpu) {
    return std::tuple(cores.at(cpu).capacity, cores.at(cpu).top_khz, cpu);
  }));
  std::vector<int> alike;
  std::ranges::copy_if(cpus, std::back_inserter(alike), [&](int cpu) {
    const ArmCore& core = cores.at(cpu);
    return core.design == fastest.design &&
           static_cast<double>(core.top_khz) >=
               kLeastLikeClock * static_cast<double>(fastest.top_khz);
  });
  return alike;
}

std::map<std::string, bool> ArmFeatures(uint64_t hwcap, uint64_t hwcap2) {
  std::map<std::string, bool> features;
  for (const auto& [name, bit] : kInHwcap) features.emplace(name, (hwcap >> bit & 1) != 0);
  for (const auto& [name, bit] : kInHwcap2) features.emplace(name, (hwcap2 >> bit & 1) != 0);
  return features;
}

}  // namespace kdyno
