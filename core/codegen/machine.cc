#include "core/codegen/machine.h"

#include <algorithm>
#include <limits>
#include <string_view>

#include "absl/algorithm/container.h"
#include "absl/base/no_destructor.h"
#include "absl/strings/str_cat.h"
#include "core/base/status_macros.h"
#include "core/target/gpu_generation.h"
#include "core/target/hexagon.h"
#include "core/target/host.h"

namespace kdyno {
namespace {

struct Family {
  std::string_view prefix;
  Caches kibibytes;
};

// The first whose prefix matches applies.
constexpr Family kFamilies[] = {
    {"znver1", {32, 512, 8192}},
    {"znver2", {32, 512, 16384}},
    {"znver3", {32, 512, 32768}},
    {"znver4", {32, 1024, 32768}},
    {"znver", {48, 1024, 32768}},
    {"skylake-avx512", {32, 1024, 24576}},
    {"cascadelake", {32, 1024, 24576}},
    {"cooperlake", {32, 1024, 24576}},
    {"x86-64-v4", {32, 1024, 16384}},
    {"icelake-client", {48, 512, 8192}},
    {"rocketlake", {48, 512, 16384}},
    {"icelake-server", {48, 1280, 32768}},
    {"tigerlake", {48, 1280, 12288}},
    {"alderlake", {48, 1280, 24576}},
    {"raptorlake", {48, 2048, 24576}},
    {"meteorlake", {48, 2048, 24576}},
    {"sapphirerapids", {48, 2048, 49152}},
    {"emeraldrapids", {48, 2048, 49152}},
    {"graniterapids", {48, 2048, 49152}},
    {"neoverse-n", {64, 1024, 32768}},
    {"neoverse-v", {64, 1024, 32768}},
    {"apple-m", {128, 3072, 8192}},
    {"cortex-a5", {32, 128, 128}},
    {"cortex-a72", {32, 256, 256}},
    {"cortex-a76", {64, 256, 2048}},
    {"cortex-x", {64, 1024, 4096}},
    {"", {32, 256, 8192}},
};

Caches CachesOf(std::string_view cpu) {
  const auto matches = [&](const Family& family) { return cpu.starts_with(family.prefix); };
  const auto [l1, l2, l3] = std::ranges::find_if(kFamilies, matches)->kibibytes;
  return {l1 << 10, l2 << 10, l3 << 10};
}

Processor ProcessorOf(const Target& target) {
  static const absl::NoDestructor<Processor> host(Processor::Of(DetectHostTarget(1).options()));
  Processor processor = Processor::Of(target.options());
  if (processor.architecture.empty()) processor.architecture = host->architecture;
  const bool named = target.GetString("mcpu") || !processor.attributes.empty();
  return !named && processor.architecture == host->architecture ? *host : processor;
}

absl::Status DescribeVectors(Machine& machine) {
  const std::string& architecture = machine.processor.architecture;
  if (architecture != "x86_64" && architecture != "aarch64") {
    return absl::InvalidArgumentError(
        absl::StrCat("code is generated for x86_64 and aarch64, not for ", architecture));
  }
  const bool x86 = architecture == "x86_64";
  if (const std::string baseline = x86 ? "sse2" : "neon"; !machine.Has(baseline)) {
    return absl::InvalidArgumentError(
        absl::StrCat("generated code needs ", baseline, ", which the target's mattr turns off"));
  }
  const bool avx512 = machine.Has("avx512f");
  machine.vector_bytes = avx512 ? 64 : machine.Has("avx") ? 32 : 16;
  machine.vector_registers = x86 && !avx512 ? 16 : 32;
  machine.fma = !x86 || machine.Has("fma") || machine.Has("fma4");
  machine.vnni = machine.Has("avx512vnni") || machine.Has("avxvnni");
  return absl::OkStatus();
}

absl::StatusOr<Machine> GpuMachine(const Target& target) {
  constexpr int kOldest = 75;
  const int capability = CapabilityOf(target).value_or(kOldest);
  if (capability < kOldest) {
    return absl::InvalidArgumentError(
        absl::StrCat("code is generated for sm_75 and later, not for sm_", capability));
  }
  const GpuGeneration* known = FindGeneration(capability);
  const GpuGeneration& generation = known ? *known : *FindGeneration(86);
  const auto limit = [&](const std::string& option, int64_t most) {
    return std::min(most, target.GetInt(option).value_or(most));
  };
  // The driver compiles PTX for any later GPU, and newer PTX would need a newer driver.
  const int code = capability >= 90 ? 90 : capability >= 86 ? 86 : capability >= 80 ? 80 : kOldest;
  return Machine{
      .triple = "nvptx64-nvidia-cuda",
      .processor = {.architecture = "nvptx64",
                    .cpu = absl::StrCat("sm_", code),
                    .attributes = {"+ptx78"}},
      .gpu = Gpu{
          .capability = capability,
          .threads = limit("max_threads_per_block", limit("max_num_threads", 1024)),
          .shared_bytes = limit("max_shared_memory_per_block", generation.shared_kibibytes << 10),
          .registers = limit("registers_per_block", 1 << 16),
          .multiprocessors = generation.multiprocessors,
          .threads_per_multiprocessor = generation.threads,
          .shared_bytes_per_multiprocessor = generation.shared_kibibytes << 10}};
}

absl::StatusOr<Machine> HexagonMachine(const Target& target) {
  Machine machine = {.triple = kHexagonTriple,
                     .processor = {"hexagon", *target.GetString("mcpu"), target.GetList("mattr")},
                     .vector_bytes = kHvxVectorBytes,
                     .vector_registers = 32,
                     .fma = true,
                     .hvx = true,
                     .alignment = kHvxVectorBytes,
                     .threads = 1,
                     .caches = {16 << 10, 512 << 10, 512 << 10}};
  const auto has = [&](const char* name) {
    return absl::c_contains(machine.processor.attributes, name);
  };
  if (has("+hvx-length128b") && !has("-hvx")) return machine;
  return absl::InvalidArgumentError(
      "generated code needs HVX with 128-byte vectors, which the target's mcpu or mattr rules out");
}

}  // namespace

int Machine::LanesOf(Dtype dtype) const {
  const int size = InfoOf(dtype).size;
  return hvx && (IsFloat(dtype) || size > 4) ? 1 : vector_bytes / size;
}

absl::StatusOr<Machine> Machine::Of(const Target& target) {
  if (IsHexagon(target)) return HexagonMachine(WithHexagonDefaults(target));
  if (target.kind().name == "cuda") return GpuMachine(target);
  if (target.kind().name != "llvm") {
    return absl::InvalidArgumentError(
        absl::StrCat("code is generated for targets of kind llvm, cuda or hexagon, not of kind ",
                     target.kind().name));
  }
  Machine machine = {.processor = ProcessorOf(target)};
  machine.triple =
      target.GetString("mtriple").value_or(machine.processor.architecture + "-linux-gnu");
  machine.features = machine.processor.Features();
  KDYNO_RETURN_IF_ERROR(DescribeVectors(machine));
  const int64_t widest = target.GetInt("vector-width").value_or(machine.vector_bytes * 8);
  while (machine.vector_bytes > 16 && machine.vector_bytes * 8 > widest) machine.vector_bytes /= 2;
  machine.threads =
      std::min<int64_t>(target.GetInt("num-cores").value_or(1), std::numeric_limits<int>::max());
  machine.caches = CachesOf(machine.processor.cpu);
  return machine;
}

}  // namespace kdyno
