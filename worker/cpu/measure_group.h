#ifndef KDYNO_WORKER_CPU_MEASURE_GROUP_H_
#define KDYNO_WORKER_CPU_MEASURE_GROUP_H_

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "core/runner/runner.h"
#include "worker/cpu/fixture_cache.h"
#include "worker/sandbox/sandbox.h"

namespace kdyno {

struct GroupContext {
  SandboxHost host;
  FixtureCache* fixtures;
  int64_t machine_bytes;
  // What the group's waiting sandboxes may hold together.
  int64_t waiting_bytes;
  // Takes a position among the inputs.
  std::function<bool(size_t)> cancelled;
};

// Measures valid inputs on the calling thread, and returns one result for each. An error is the
// device's own failure.
absl::StatusOr<std::vector<RunnerResult>> MeasureGroup(std::span<const RunnerInput> inputs,
                                                       const GroupContext& context);

}  // namespace kdyno

#endif  // KDYNO_WORKER_CPU_MEASURE_GROUP_H_
