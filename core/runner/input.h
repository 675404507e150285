// What every runner needs to know about a RunnerInput.
#ifndef KDYNO_CORE_RUNNER_INPUT_H_
#define KDYNO_CORE_RUNNER_INPUT_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "core/runner/runner.h"

namespace kdyno {

// InvalidArgument with the field and the remedy, unless a runner can make sense of `input`. It
// does not parse the target. The functions below take only inputs that passed.
absl::Status ValidateInput(const RunnerInput& input);

// The same for a batch, naming the input at fault.
absl::Status ValidateInputs(std::span<const RunnerInput> inputs);

struct ArtifactUse {
  std::string digest;
  std::optional<int64_t> size;  // What it must be, for a tensor's elements.
};

// Every artifact that `input` names. One may appear twice.
std::vector<ArtifactUse> ArtifactsOf(const RunnerInput& input);

int64_t TotalTensorBytes(const RunnerInput& input);

// Limits with their defaults applied.
double TimeoutSeconds(const v1::Limits& limits);
int64_t MemoryLimitBytes(const v1::Limits& limits);

}  // namespace kdyno

#endif  // KDYNO_CORE_RUNNER_INPUT_H_
