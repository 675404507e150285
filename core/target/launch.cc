#include "core/target/launch.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/base/status_macros.h"

namespace kdyno {
namespace {

using Extents = std::array<int64_t, 3>;

// These are the same on every GPU that CUDA 12 supports.
constexpr Extents kMaxGrid = {INT32_MAX, 65535, 65535};
constexpr Extents kMaxBlock = {1024, 1024, 64};
constexpr int64_t kMaxThreads = 1024;

// The KiB of shared memory that a block may opt in to, by compute capability. A target's
// max_shared_memory_per_block is usually the 48 KiB that it gets without asking.
constexpr std::pair<int, int64_t> kSharedKibibytes[] = {
    {50, 48},   {52, 48},   {53, 48},   {60, 48},  {61, 48},  {62, 48}, {70, 96},
    {72, 96},   {75, 64},   {80, 163},  {86, 99},  {87, 163}, {89, 99}, {90, 227},
    {100, 227}, {103, 227}, {110, 227}, {120, 99}, {121, 99}};

// Empty where the GPU is not named, or is newer than the table.
std::optional<int64_t> MaxSharedBytes(const Target& target) {
  std::string digits = target.GetString("arch").value_or("");
  std::erase_if(digits, [](char c) { return c < '0' || c > '9'; });
  int capability;
  if (!absl::SimpleAtoi(digits, &capability)) return std::nullopt;
  for (const auto& [known, kibibytes] : kSharedKibibytes) {
    if (known != capability) continue;
    return std::max(kibibytes << 10, target.GetInt("max_shared_memory_per_block").value_or(0));
  }
  return std::nullopt;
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
