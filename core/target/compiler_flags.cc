#include "core/target/compiler_flags.h"

#include <string_view>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "core/target/processor.h"

namespace kdyno {
namespace {

// The user's GCC may be years older than the processor, and would refuse its name. So it gets the
// baseline and a flag per feature, and only such names as GCC 11 knows.
constexpr std::string_view kGccX86Features[] = {"sse3",
                                                "ssse3",
                                                "sse4.1",
                                                "sse4.2",
                                                "sse4a",
                                                "popcnt",
                                                "cx16",
                                                "sahf",
                                                "avx",
                                                "avx2",
                                                "fma",
                                                "fma4",
                                                "xop",
                                                "f16c",
                                                "bmi",
                                                "bmi2",
                                                "tbm",
                                                "lzcnt",
                                                "movbe",
                                                "adx",
                                                "prfchw",
                                                "clflushopt",
                                                "clwb",
                                                "rdrnd",
                                                "rdseed",
                                                "aes",
                                                "pclmul",
                                                "sha",
                                                "gfni",
                                                "vaes",
                                                "vpclmulqdq",
                                                "avxvnni",
                                                "avx512f",
                                                "avx512cd",
                                                "avx512bw",
                                                "avx512dq",
                                                "avx512vl",
                                                "avx512ifma",
                                                "avx512vbmi",
                                                "avx512vbmi2",
                                                "avx512vnni",
                                                "avx512bitalg",
                                                "avx512vpopcntdq",
                                                "avx512bf16",
                                                "amx-tile",
                                                "amx-int8",
                                                "amx-bf16"};
constexpr std::string_view kGccX86Cpus[] = {
    "sandybridge",    "ivybridge",   "haswell",    "broadwell",      "skylake",
    "skylake-avx512", "cascadelake", "cooperlake", "icelake-client", "icelake-server",
    "tigerlake",      "rocketlake",  "alderlake",  "sapphirerapids", "znver1",
    "znver2",         "znver3"};
// LLVM's name, and GCC's.
constexpr std::pair<std::string_view, std::string_view> kGccAarch64Features[] = {
    {"crc", "crc"},       {"lse", "lse"},         {"rdm", "rdma"},        {"rcpc", "rcpc"},
    {"fullfp16", "fp16"}, {"fp16fml", "fp16fml"}, {"dotprod", "dotprod"}, {"i8mm", "i8mm"},
    {"bf16", "bf16"},     {"aes", "aes"},         {"sha2", "sha2"},       {"sha3", "sha3"},
    {"sve", "sve"},       {"sve2", "sve2"}};

StringList GccFlags(const Processor& processor) {
  const FeatureSet features = processor.Features();
  if (processor.architecture == "aarch64") {
    std::string flag = "-march=armv8-a";
    for (const auto& [name, gcc_name] : kGccAarch64Features) {
      if (features.contains(std::string(name))) absl::StrAppend(&flag, "+", gcc_name);
    }
    return {flag};
  }
  if (processor.architecture != "x86_64") {
    return processor.cpu.empty() ? StringList() : StringList{"-mcpu=" + processor.cpu};
  }
  StringList flags = {"-march=x86-64"};
  if (absl::c_linear_search(kGccX86Cpus, processor.cpu)) flags.push_back("-mtune=" + processor.cpu);
  for (const std::string_view feature : kGccX86Features) {
    if (features.contains(std::string(feature))) flags.push_back(absl::StrCat("-m", feature));
  }
  // GCC's features imply more than LLVM's do: sse4.2 brings popcnt.
  for (const std::string& attribute : processor.attributes) {
    const std::string feature = attribute.substr(1);
    if (!features.contains(feature) && absl::c_linear_search(kGccX86Features, feature)) {
      flags.push_back("-mno-" + feature);
    }
  }
  return flags;
}

StringList ClangFlags(const Processor& processor) {
  StringList flags;
  if (processor.architecture == "x86_64") {
    flags.push_back("-march=" + (processor.cpu.empty() ? "x86-64" : processor.cpu));
  } else if (!processor.cpu.empty()) {
    flags.push_back("-mcpu=" + processor.cpu);
  }
  // The driver has flags for only some features, and for none on AArch64.
  const auto add = [&](std::string attribute) {
    flags.insert(flags.end(), {"-Xclang", "-target-feature", "-Xclang", std::move(attribute)});
  };
  const FeatureSet features = processor.Features();
  const FeatureSet implied =
      Processor{.architecture = processor.architecture, .cpu = processor.cpu}.Features();
  for (const std::string& feature : features) {
    if (!implied.contains(feature)) add("+" + feature);
  }
  for (const std::string& feature : implied) {
    if (!features.contains(feature)) add("-" + feature);
  }
  const StringList known = KnownFeatures(processor.architecture);
  for (const std::string& attribute : processor.attributes) {
    if (!absl::c_linear_search(known, attribute.substr(1))) add(attribute);
  }
  return flags;
}

// Turns off what the wanted mcpu implies and the offered one lacks. Routing lets that pass, but a
// kernel may test for it with #ifdef.
void DropAbsentFeatures(TargetOptions& wanted, const TargetOptions& offered) {
  Processor processor = Processor::Of(wanted);
  const FeatureSet present = Processor::Of(offered).Features();
  for (const std::string& feature : processor.Features()) {
    if (!present.contains(feature)) processor.attributes.push_back("-" + feature);
  }
  wanted["mattr"] = std::move(processor.attributes);
}

}  // namespace

absl::StatusOr<std::vector<std::string>> CompilerFlags(const Target& target,
                                                       CompilerFamily family) {
  if (target.kind().name != "llvm") {
    return absl::InvalidArgumentError(absl::StrCat("C and C++ are built for llvm targets, not for ",
                                                   target.kind().name, ": change the target"));
  }
  const std::string host = TripleArchitecture(HostTriple());
  Processor processor = Processor::Of(target.options());
  if (processor.architecture.empty()) processor.architecture = host;

  StringList flags = family == CompilerFamily::kGcc ? GccFlags(processor) : ClangFlags(processor);
  if (family == CompilerFamily::kClang && processor.architecture != host) {
    flags.insert(flags.begin(), "--target=" + target.GetString("mtriple").value_or(
                                                  processor.architecture + "-linux-gnu"));
  }
  if (const auto abi = target.GetString("mabi")) flags.push_back("-mabi=" + *abi);
  if (const auto abi = target.GetString("mfloat-abi"); abi && processor.architecture == "arm") {
    flags.push_back("-mfloat-abi=" + *abi);
  }
  return flags;
}

Target CompleteTarget(const Target& wanted, const Target& offered) {
  if (&wanted.kind() != &offered.kind()) return wanted;
  TargetOptions options = wanted.options();
  const bool names_processor = options.contains("mcpu") || options.contains("mattr");
  for (const std::string name : {"mtriple", "arch", "mcpu", "mattr"}) {
    if (names_processor && (name == "mcpu" || name == "mattr")) continue;
    if (const auto found = offered.options().find(name); found != offered.options().end()) {
      options.insert(*found);
    }
  }
  if (names_processor && wanted.kind().name == "llvm") {
    DropAbsentFeatures(options, offered.options());
  }
  options["kind"] = wanted.kind().name;
  if (const Target* host = wanted.host() ? wanted.host() : offered.host())
    options["host"] = host->ToJson();
  return Target::Create(std::move(options)).value_or(wanted);
}

}  // namespace kdyno
