// Inputs for an op, and the outputs that its definition gives for them.
#ifndef KDYNO_CORE_RUNNER_OP_FIXTURE_H_
#define KDYNO_CORE_RUNNER_OP_FIXTURE_H_

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "core/op/computation.h"
#include "core/runner/fixture.h"

namespace kdyno {

// Builds the fixture of a valid input that is checked against an op. An op that would take more
// than `memory_bytes`, or many minutes, gives a CandidateFailure with STATUS_REFERENCE_ERROR.
absl::StatusOr<Fixture> BuildOpFixture(const RunnerInput& input, const ArtifactReader& read,
                                       int64_t memory_bytes,
                                       const std::function<bool()>& cancelled);

// For checking a kernel without a runner: every set of such a fixture. A set has an entry for each
// of the computation's Arguments.
absl::StatusOr<std::vector<InputSet>> InputSetsFor(const Computation& computation);

// An error that describes the first wrong element, if there is one. `outputs` has just those.
absl::Status CheckOutputs(const Computation& computation, const InputSet& set,
                          std::span<const Bytes> outputs);

}  // namespace kdyno

#endif  // KDYNO_CORE_RUNNER_OP_FIXTURE_H_
