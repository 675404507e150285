// CPUs.
#include <algorithm>
#include <iterator>
#include <string>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/base/near_miss.h"
#include "core/base/status_macros.h"
#include "core/target/processor.h"
#include "core/target/target_kind.h"
#include "dlpack/dlpack.h"

namespace kdyno {
namespace {

absl::Status Parse(TargetOptions& options) {
  if (const auto* cpu = FindOption<std::string>(options, "mcpu")) {
    options["mcpu"] = absl::AsciiStrToLower(*cpu);
  }
  return absl::OkStatus();
}

// What `known` gives for the architecture, or for all of them if it is empty.
StringList NamesFor(const std::string& architecture, StringList (*known)(std::string_view)) {
  if (!architecture.empty()) return known(architecture);
  StringList names;
  for (const std::string& each : KnownArchitectures()) {
    absl::c_move(known(each), std::back_inserter(names));
  }
  return names;
}

std::string ForArchitecture(const Processor& processor) {
  return processor.architecture.empty() ? "" : " for " + processor.architecture;
}

absl::Status CheckCpu(const Processor& processor) {
  if (processor.cpu.empty()) return absl::OkStatus();
  if (processor.cpu == "native") {
    return absl::InvalidArgumentError(
        "mcpu 'native' differs between machines: leave it out, and the worker's own is used");
  }
  const StringList cpus = NamesFor(processor.architecture, KnownCpus);
  if (cpus.empty() || absl::c_linear_search(cpus, processor.cpu)) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("unknown mcpu '", processor.cpu, "'", ForArchitecture(processor), ": ",
                   Suggest(processor.cpu, cpus, "`kdyno workers` shows what the workers have")));
}

// LLVM also takes hints for tuning, such as prefer-256-bit, which only its back ends can list.
bool LooksLikeHint(std::string_view feature) {
  constexpr std::string_view kOneWord[] = {"branchfusion", "ermsb", "fsrm", "macrofusion", "nopl"};
  return feature.find('-') != std::string::npos || absl::c_linear_search(kOneWord, feature);
}

absl::Status CheckFeatures(const Processor& processor) {
  if (processor.attributes.empty()) return absl::OkStatus();
  const StringList known = NamesFor(processor.architecture, KnownFeatures);
  for (const std::string& attribute : processor.attributes) {
    const std::string feature = attribute.substr(1);
    if (known.empty() || absl::c_linear_search(known, feature)) continue;
    if (LooksLikeHint(feature) && (feature.size() < 6 || !NearMiss(feature, known))) continue;
    return absl::InvalidArgumentError(
        absl::StrCat("unknown feature '", feature, "'", ForArchitecture(processor),
                     " in mattr: ", Suggest(feature, known, "features go by LLVM's names")));
  }
  return absl::OkStatus();
}

absl::Status Preprocess(TargetOptions& options) {
  for (const std::string& attribute : OptionOrZero<StringList>(options, "mattr")) {
    if (attribute.size() < 2 || (attribute[0] != '+' && attribute[0] != '-')) {
      return absl::InvalidArgumentError(absl::StrCat(
          "'", attribute, "' in mattr must be a sign and a feature, as in +avx2 or -avx512f"));
    }
  }
  const auto triple = OptionOrZero<std::string>(options, "mtriple");
  const std::string architecture = TripleArchitecture(triple);
  if (!triple.empty() && architecture.empty()) {
    return absl::InvalidArgumentError(
        absl::StrCat("mtriple '", triple, "' has an unknown architecture: ",
                     Suggest(triple.substr(0, triple.find('-')), KnownArchitectures(),
                             "write it like x86_64-linux-gnu")));
  }
  if (OptionOrZero<int64_t>(options, "opt-level") > 3) {
    return absl::InvalidArgumentError("'opt-level' must be 0, 1, 2 or 3");
  }
  const Processor processor = Processor::Of(options);
  KDYNO_RETURN_IF_ERROR(CheckCpu(processor));
  KDYNO_RETURN_IF_ERROR(CheckFeatures(processor));

  auto& keys = std::get<StringList>(options["keys"]);
  if ((architecture == "aarch64" || architecture == "arm") &&
      !absl::c_linear_search(keys, "arm_cpu")) {
    keys.insert(std::ranges::find(keys, "cpu"), "arm_cpu");
  }
  return absl::OkStatus();
}

StringList Mismatches(const TargetOptions& wanted, const TargetOptions& offered) {
  if (!wanted.contains("mtriple") && !wanted.contains("mcpu") && !wanted.contains("mattr")) {
    return {};
  }
  Processor needs = Processor::Of(wanted);
  const Processor has = Processor::Of(offered);
  if (needs.architecture.empty()) needs.architecture = has.architecture;
  if (needs.architecture != has.architecture) {
    return {absl::StrCat("is ",
                         has.architecture.empty() ? "of no known architecture" : has.architecture,
                         ", not ", needs.architecture)};
  }
  const std::string wanted_system = TripleSystem(OptionOrZero<std::string>(wanted, "mtriple"));
  const std::string system = TripleSystem(OptionOrZero<std::string>(offered, "mtriple"));
  if (!wanted_system.empty() && !system.empty() && wanted_system != system) {
    return {absl::StrCat("runs ", system, ", not ", wanted_system)};
  }
  StringList missing;
  absl::c_set_difference(needs.RequiredFeatures(), has.Features(), std::back_inserter(missing));
  if (missing.empty()) return {};
  return {"lacks " + absl::StrJoin(missing, ", ")};
}

const TargetKindRegistrar kLlvm({
    .name = "llvm",
    .default_device_type = kDLCPU,
    .default_keys = {"cpu"},
    .options =
        {
            {.name = "mcpu", .type = OptionType::kString},
            {.name = "mtriple", .type = OptionType::kString},
            {.name = "mattr", .type = OptionType::kList},
            {.name = "mfloat-abi", .type = OptionType::kString},
            {.name = "mabi", .type = OptionType::kString},
            {.name = "cl-opt", .type = OptionType::kList},
            {.name = "jit", .type = OptionType::kString},
            {.name = "num-cores", .type = OptionType::kCount},
            {.name = "opt-level", .type = OptionType::kNatural},
            {.name = "vector-width", .type = OptionType::kCount},
            {.name = "fast-math", .type = OptionType::kBool},
            {.name = "fast-math-arcp", .type = OptionType::kBool},
            {.name = "fast-math-contract", .type = OptionType::kBool},
            {.name = "fast-math-ninf", .type = OptionType::kBool},
            {.name = "fast-math-nnan", .type = OptionType::kBool},
            {.name = "fast-math-nsz", .type = OptionType::kBool},
            {.name = "fast-math-reassoc", .type = OptionType::kBool},
        },
    .threads_option = "num-cores",
    .parser = Parse,
    .preprocessor = Preprocess,
    .mismatches = Mismatches,
});

}  // namespace
}  // namespace kdyno
