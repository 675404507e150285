#ifndef KDYNO_WORKER_MEASURE_PREPARE_FIXTURE_H_
#define KDYNO_WORKER_MEASURE_PREPARE_FIXTURE_H_

#include <filesystem>
#include <functional>

#include "absl/status/statusor.h"
#include "core/runner/fixture.h"
#include "core/runner/runner.h"
#include "worker/measure/rig.h"

namespace kdyno {

// Builds an input's fixture, running its reference on `rig`. A reference that fails gives a
// CandidateFailure with STATUS_REFERENCE_ERROR.
absl::StatusOr<Fixture> PrepareFixture(const RunnerInput& input, Rig& rig,
                                       const std::filesystem::path& artifact_folder,
                                       int64_t machine_bytes,
                                       const std::function<bool()>& cancelled);

}  // namespace kdyno

#endif  // KDYNO_WORKER_MEASURE_PREPARE_FIXTURE_H_
