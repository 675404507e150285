// What a Computation should give, found with none of the code that lowers it.
#ifndef KDYNO_CORE_OP_REFERENCE_EVALUATE_H_
#define KDYNO_CORE_OP_REFERENCE_EVALUATE_H_

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/op/computation.h"
#include "core/op/reference/values.h"

namespace kdyno::reference {

struct Options {
  // Each float that enters the computation counts as uncertain by this fraction of itself, which
  // leaves a kernel room to rearrange the algebra.
  double input_error = 0;
  // The inputs are such that no sum is rounded.
  bool exact_sums = false;
  // If set, it is asked every few milliseconds, and true ends the evaluation as Cancelled.
  std::function<bool()> cancelled;
};

// Takes each input's elements, row-major, and gives each output's. Floats are computed as doubles
// and rounded only by casts. Integers are exact, and wrap around. A NaN wins a maximum or a
// minimum.
absl::StatusOr<std::vector<Values>> Evaluate(const Computation& computation,
                                             std::span<const std::string> inputs,
                                             const Options& options = {});

// A rough forecast for one call of Evaluate. It is the same on every machine.
struct Cost {
  double seconds = 0;
  double bytes = 0;  // Apart from the inputs.
};
Cost CostOf(const Computation& computation);

}  // namespace kdyno::reference

#endif  // KDYNO_CORE_OP_REFERENCE_EVALUATE_H_
