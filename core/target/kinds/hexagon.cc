// Qualcomm's DSPs. A kernel runs on one hardware thread, so num-cores plays no part in routing.
#include <algorithm>
#include <string>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "core/base/near_miss.h"
#include "core/target/target_kind.h"
#include "dlpack/dlpack.h"

namespace kdyno {
namespace {

// The number after `prefix`, as in "hexagonv67t" or "+hvxv66". Zero if there is none.
int Version(std::string_view name, std::string_view prefix) {
  int version;
  return absl::ConsumePrefix(&name, prefix) &&
                 absl::SimpleAtoi(absl::StripSuffix(name, "t"), &version)
             ? version
             : 0;
}

int CpuVersion(const TargetOptions& options) {
  return Version(OptionOrZero<std::string>(options, "mcpu"), "hexagonv");
}

absl::Status Preprocess(TargetOptions& options) {
  const std::string cpu = absl::AsciiStrToLower(OptionOrZero<std::string>(options, "mcpu"));
  if (cpu.empty()) return absl::OkStatus();
  options["mcpu"] = cpu;
  StringList cpus;
  for (const char* version : {"5", "55", "60", "62", "65", "66", "67", "67t", "68", "69", "71",
                              "71t", "73", "75", "79", "81"}) {
    cpus.push_back(absl::StrCat("hexagonv", version));
  }
  if (absl::c_linear_search(cpus, cpu)) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(
      "unknown mcpu '", cpu, "': ",
      Suggest(cpu.starts_with('v') ? "hexagon" + cpu : cpu, cpus, "write it like hexagonv66")));
}

// Each version of the core and of HVX runs the code of those before it.
StringList Mismatches(const TargetOptions& wanted, const TargetOptions& offered) {
  StringList reasons;
  if (CpuVersion(offered) < CpuVersion(wanted)) {
    reasons.push_back("is older than " + OptionOrZero<std::string>(wanted, "mcpu"));
  }
  const auto present = OptionOrZero<StringList>(offered, "mattr");
  int hvx = 0;
  for (const std::string& attribute : present) hvx = std::max(hvx, Version(attribute, "+hvxv"));

  StringList missing;
  for (const std::string& attribute : OptionOrZero<StringList>(wanted, "mattr")) {
    if (!attribute.starts_with("+hvx") || absl::c_linear_search(present, attribute)) continue;
    const int version = attribute == "+hvx" ? 1 : Version(attribute, "+hvxv");
    if (version == 0 || version > hvx) missing.push_back(attribute.substr(1));
  }
  if (!missing.empty()) reasons.push_back("lacks " + absl::StrJoin(missing, ", "));
  return reasons;
}

const TargetKindRegistrar kHexagon({
    .name = "hexagon",
    .default_device_type = kDLHexagon,
    .default_keys = {"hexagon", "cpu"},
    .options =
        {
            {.name = "mcpu", .type = OptionType::kString},
            {.name = "mtriple", .type = OptionType::kString},
            {.name = "mattr", .type = OptionType::kList},
            {.name = "llvm-options", .type = OptionType::kList},
            {.name = "num-cores", .type = OptionType::kCount},
            {.name = "vtcm-capacity", .type = OptionType::kNatural},
        },
    .preprocessor = Preprocess,
    .mismatches = Mismatches,
});

}  // namespace
}  // namespace kdyno
