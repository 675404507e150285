// How an op appears in a RunnerInput.
#ifndef KDYNO_CORE_RUNNER_OP_ARGUMENTS_H_
#define KDYNO_CORE_RUNNER_OP_ARGUMENTS_H_

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "core/op/workload.h"
#include "core/runner/runner.h"

namespace kdyno {

absl::StatusOr<Workload> WorkloadOf(const v1::Workload& message);

// Replaces the input's arguments with the computation's tensors.
void SetArguments(const Computation& computation, RunnerInput& input);

// Gives the input the workload's arguments, and checks it against that.
void SetOp(const Workload& workload, RunnerInput& input);

// InvalidArgument with the cause, unless the op that `input` is checked against can be read and
// has its arguments, which must be valid. An input tensor may have its own data or range.
absl::Status ValidateOp(const RunnerInput& input);

}  // namespace kdyno

#endif  // KDYNO_CORE_RUNNER_OP_ARGUMENTS_H_
