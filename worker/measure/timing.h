// The ways to time candidates that share a fixture. Each leaves an estimate or a failure in
// every candidate, and returns an error only if the device fails.
#ifndef KDYNO_WORKER_MEASURE_TIMING_H_
#define KDYNO_WORKER_MEASURE_TIMING_H_

#include <cstdint>
#include <span>

#include "absl/status/statusor.h"
#include "core/runner/fixture.h"
#include "core/runner/runner.h"
#include "worker/measure/candidate.h"

namespace kdyno {

using Candidates = std::span<Candidate* const>;

// Visits them in turn. Sandboxes wait, stopped, while they fit in `memory_bytes` together.
absl::Status TimeAdaptively(Candidates candidates, const Fixture& fixture, int64_t memory_bytes);

// One after another, as TVM does.
absl::Status TimeFixed(Candidates candidates, const Fixture& fixture);

// For a device that is exact: one call with each set of inputs, of which the dearest counts, so
// that a kernel gains nothing by remembering a call.
absl::Status TimeExactly(Candidates candidates, const Fixture& fixture);

// After TimeExactly. Returns nothing if either failed.
std::optional<v1::Comparison> CompareExactly(const Candidate& a, const Candidate& b);

// Alternates the two over many fresh sandboxes. Returns nothing if either fails.
absl::StatusOr<std::optional<v1::Comparison>> TimePaired(Candidate& a, Candidate& b);

}  // namespace kdyno

#endif  // KDYNO_WORKER_MEASURE_TIMING_H_
