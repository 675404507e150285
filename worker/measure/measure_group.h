#ifndef KDYNO_WORKER_MEASURE_MEASURE_GROUP_H_
#define KDYNO_WORKER_MEASURE_MEASURE_GROUP_H_

#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "core/runner/runner.h"
#include "worker/measure/fixture_cache.h"
#include "worker/measure/rig.h"

namespace kdyno {

// Inputs are made, and outputs compared, as doubles. A reference may need more, which is checked
// then.
inline constexpr int64_t kMemoryPerTensorByte = 16;

struct GroupContext {
  Rig* rig;
  std::filesystem::path artifact_folder;
  FixtureCache* fixtures;
  int64_t machine_bytes;
  // What the group's waiting kernels may hold together.
  int64_t waiting_bytes;
  // Takes a position among the inputs.
  std::function<bool(size_t)> cancelled;
};

// Measures valid inputs on the calling thread, and returns one result for each. An error is the
// device's own failure.
absl::StatusOr<std::vector<RunnerResult>> MeasureGroup(std::span<const RunnerInput> inputs,
                                                       const GroupContext& context);

}  // namespace kdyno

#endif  // KDYNO_WORKER_MEASURE_MEASURE_GROUP_H_
