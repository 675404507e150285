#include "core/target/launch.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/base/status_macros.h"
#include "core/target/gpu_generation.h"

namespace kdyno {
namespace {

using Extents = std::array<int64_t, 3>;

// These are the same on every GPU that CUDA 12 supports.
constexpr Extents kMaxGrid = {INT32_MAX, 65535, 65535};
constexpr Extents kMaxBlock = {1024, 1024, 64};
constexpr int64_t kMaxThreads = 1024;

// Empty where the GPU is not named, or is newer than the table. A target's own limit is usually the
// 48 KiB that a block gets without asking.
std::optional<int64_t> MaxSharedBytes(const Target& target) {
  const GpuGeneration* generation = FindGeneration(CapabilityOf(target).value_or(0));
  if (generation == nullptr) return std::nullopt;
  return std::max(generation->shared_kibibytes << 10,
                  target.GetInt("max_shared_memory_per_block").value_or(0));
}

absl::Status CheckExtents(std::string_view name, std::span<const int64_t> extents,
                          const Extents& limits) {
  const std::string start = absl::StrCat("the ", name, " is ", absl::StrJoin(extents, ","), ": ");
  if (extents.size() > limits.size()) {
    return absl::InvalidArgumentError(start + "give at most three extents");
  }
  for (size_t i = 0; i < extents.size(); ++i) {
    if (extents[i] >= 1 && extents[i] <= limits[i]) continue;
    return absl::InvalidArgumentError(
        absl::StrCat(start, "its ", std::string(1, "xyz"[i]), " must be from 1 to ", limits[i]));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckLaunch(const v1::Launch& launch, const Target& target) {
  if (target.kind().name != "cuda") {
    return absl::InvalidArgumentError(absl::StrCat("a launch needs a cuda target, not ",
                                                   target.kind().name, ": change the target"));
  }
  KDYNO_RETURN_IF_ERROR(CheckExtents("grid", launch.grid(), kMaxGrid));
  KDYNO_RETURN_IF_ERROR(CheckExtents("block", launch.block(), kMaxBlock));
  int64_t threads = 1;
  for (const int64_t extent : launch.block()) threads *= extent;
  const int64_t max_threads = target.GetInt("max_threads_per_block").value_or(kMaxThreads);
  if (threads > max_threads) {
    return absl::InvalidArgumentError(absl::StrCat("the block ", absl::StrJoin(launch.block(), ","),
                                                   " has ", threads, " threads: the target allows ",
                                                   max_threads));
  }
  const std::optional<int64_t> limit = MaxSharedBytes(target);
  if (launch.shared_bytes() < 0 || launch.shared_bytes() > limit.value_or(INT32_MAX)) {
    return absl::InvalidArgumentError(
        absl::StrCat("the launch asks for ", launch.shared_bytes(),
                     " bytes of shared memory: ", limit ? *target.GetString("arch") : "CUDA",
                     " allows from 0 to ", limit.value_or(INT32_MAX)));
  }
  return absl::OkStatus();
}

}  // namespace kdyno
