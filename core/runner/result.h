// The kinds of result, and how one without a time travels through code that returns a status.
#ifndef KDYNO_CORE_RUNNER_RESULT_H_
#define KDYNO_CORE_RUNNER_RESULT_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "core/runner/runner.h"

namespace kdyno {

// A result with no time. `message` may hold any bytes.
RunnerResult FailedResult(v1::Status status, std::string_view message);

// An error that carries a candidate's result. Any other error is the runner's own failure.
absl::Status CandidateFailure(const RunnerResult& result);
absl::Status CandidateFailure(v1::Status status, std::string_view message);

// The result that `error` carries, or else `error` itself.
absl::StatusOr<RunnerResult> ResultOf(const absl::Status& error);

// As users see it: "ok", "wrong_result".
std::string StatusName(v1::Status status);

// Times compare only within one of these, which rankings list in this order.
enum class TimeKind : uint8_t {
  kMeasured,
  kEmulated,  // Timed by a worker that runs in an emulator.
  kCounted,   // A simulator's packets, at a nominal clock.
};

bool IsCounted(const v1::Simulation& simulation);
TimeKind TimeKindOf(const RunnerResult& result);

}  // namespace kdyno

#endif  // KDYNO_CORE_RUNNER_RESULT_H_
