#include "core/runner/result.h"

#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/cord.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "core/base/text.h"

namespace kdyno {
namespace {

constexpr std::string_view kPayloadType = "kdyno.v1.RunnerResult";

}  // namespace

RunnerResult FailedResult(v1::Status status, std::string_view message) {
  RunnerResult result;
  result.set_status(status);
  result.set_message(ToValidUtf8(message));
  return result;
}

absl::Status CandidateFailure(const RunnerResult& result) {
  absl::Status error = absl::AbortedError(result.message());
  error.SetPayload(kPayloadType, absl::Cord(std::string_view(result.SerializeAsString())));
  return error;
}

absl::Status CandidateFailure(v1::Status status, std::string_view message) {
  return CandidateFailure(FailedResult(status, message));
}

absl::StatusOr<RunnerResult> ResultOf(const absl::Status& error) {
  const std::optional<absl::Cord> payload = error.GetPayload(kPayloadType);
  if (RunnerResult result; payload && result.ParseFromString(*payload)) return result;
  return error;
}

std::string StatusName(v1::Status status) {
  // A later coordinator may know more of them.
  if (!v1::Status_IsValid(status)) return absl::StrCat("status_", static_cast<int>(status));
  return absl::AsciiStrToLower(absl::StripPrefix(v1::Status_Name(status), "STATUS_"));
}

bool IsCounted(const v1::Simulation& simulation) { return simulation.packets() > 0; }

TimeKind TimeKindOf(const RunnerResult& result) {
  if (!result.has_simulation()) return TimeKind::kMeasured;
  return IsCounted(result.simulation()) ? TimeKind::kCounted : TimeKind::kEmulated;
}

}  // namespace kdyno
