#ifndef KDYNO_CORE_RUNNER_EXPECTED_TENSOR_H_
#define KDYNO_CORE_RUNNER_EXPECTED_TENSOR_H_

#include <optional>
#include <string_view>
#include <vector>

#include "core/runner/poison.h"
#include "core/runner/runner.h"
#include "core/runner/tensor_spec.h"

namespace kdyno {

// What an output must hold after a call.
struct ExpectedTensor {
  Bytes values;
  // How far each element may be off. Empty for integers that must be equal.
  std::vector<double> tolerances;
  // An element that should be NaN need only have been written.
  bool any_value_for_nan = false;
};

// A STATUS_WRONG_RESULT result, unless every element of `actual` is as expected. NaN matches only
// NaN, and an infinity only itself. `poison` is what the output held before the call, if it was.
std::optional<RunnerResult> FindWrongResult(const TensorSpec& tensor, std::string_view actual,
                                            const ExpectedTensor& expected,
                                            const std::optional<Poison>& poison);

}  // namespace kdyno

#endif  // KDYNO_CORE_RUNNER_EXPECTED_TENSOR_H_
