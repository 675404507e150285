#ifndef KDYNO_WORKER_CPU_PREPARE_FIXTURE_H_
#define KDYNO_WORKER_CPU_PREPARE_FIXTURE_H_

#include <functional>

#include "absl/status/statusor.h"
#include "core/runner/fixture.h"
#include "core/runner/runner.h"
#include "worker/sandbox/sandbox.h"

namespace kdyno {

// Builds an input's fixture, running its reference in a sandbox. A reference that fails gives a
// CandidateFailure with STATUS_REFERENCE_ERROR.
absl::StatusOr<Fixture> PrepareFixture(const RunnerInput& input, const SandboxHost& host,
                                       int64_t machine_bytes,
                                       const std::function<bool()>& cancelled);

}  // namespace kdyno

#endif  // KDYNO_WORKER_CPU_PREPARE_FIXTURE_H_
