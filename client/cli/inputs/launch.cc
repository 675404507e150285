#include "client/cli/inputs/launch.h"

#include <optional>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "client/cli/inputs/expression.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"
#include "core/target/launch.h"

namespace kdyno {
namespace {

absl::StatusOr<std::vector<int64_t>> Evaluate(std::string_view flag, const std::string& text,
                                              std::span<const std::string> defines) {
  absl::StatusOr<std::vector<int64_t>> values = EvaluateIntegers(text, defines);
  KDYNO_RETURN_IF_ERROR(WithContext(values.status(), absl::StrCat(flag, " ", text)));
  return values;
}

absl::StatusOr<int64_t> SharedBytes(const std::string& text, std::span<const std::string> defines) {
  if (auto bytes = ParseBytes(Substitute(text, defines).value_or("")); bytes.ok()) return bytes;
  KDYNO_ASSIGN_OR_RETURN(const std::vector<int64_t> values, Evaluate("--shared", text, defines));
  if (values.size() == 1) return values[0];
  return absl::InvalidArgumentError(absl::StrCat(
      "--shared ", text, ": give one size, or sweep it with -D BYTES=V1,V2 --shared BYTES"));
}

}  // namespace

bool IsGiven(const LaunchFlags& flags) { return flags.grid || flags.block || flags.shared; }

LaunchFlags ReferenceLaunchFlags(const MeasureOptions& options) {
  LaunchFlags flags = options.reference_launch;
  for (const auto flag : {&LaunchFlags::grid, &LaunchFlags::block, &LaunchFlags::shared}) {
    if (!(flags.*flag)) flags.*flag = options.launch.*flag;
  }
  return flags;
}

absl::StatusOr<v1::Launch> LaunchOf(const LaunchFlags& flags, std::span<const std::string> defines,
                                    const Target& target) {
  if (!flags.grid && !flags.block) {
    return absl::InvalidArgumentError(
        "a __global__ function needs a launch: give --grid and --block");
  }
  v1::Launch launch;
  KDYNO_ASSIGN_OR_RETURN(const auto grid, Evaluate("--grid", flags.grid.value_or("1"), defines));
  KDYNO_ASSIGN_OR_RETURN(const auto block, Evaluate("--block", flags.block.value_or("1"), defines));
  KDYNO_ASSIGN_OR_RETURN(const int64_t shared, SharedBytes(flags.shared.value_or("0"), defines));
  launch.mutable_grid()->Assign(grid.begin(), grid.end());
  launch.mutable_block()->Assign(block.begin(), block.end());
  launch.set_shared_bytes(shared);
  KDYNO_RETURN_IF_ERROR(CheckLaunch(launch, target));
  return launch;
}

absl::Status CheckLaunchFlags(const LaunchFlags& flags, const Sweep& sweep, const Target& target) {
  if (!IsGiven(flags)) return absl::OkStatus();
  absl::Status first_error;
  for (const Candidate& candidate : sweep.candidates) {
    const BuildJob& job = candidate.job;
    if (!MayNeedLaunch(job.file)) continue;
    const absl::Status status = LaunchOf(flags, job.defines, target).status();
    if (status.ok()) return status;
    first_error.Update(job.defines.empty() ? status : WithContext(status, candidate.name));
  }
  if (!first_error.ok()) return first_error;
  return absl::InvalidArgumentError(
      "--grid, --block and --shared are for .cu, .ptx and .cubin files: drop them");
}

}  // namespace kdyno
