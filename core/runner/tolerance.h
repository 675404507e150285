// How far an output may be from its expected value. docs/measuring.md gives the reasons.
#ifndef KDYNO_CORE_RUNNER_TOLERANCE_H_
#define KDYNO_CORE_RUNNER_TOLERANCE_H_

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/runner/runner.h"
#include "core/runner/tensor_spec.h"

namespace kdyno {

// The rounding errors that honest kernels are allowed, as fractions.
struct ErrorModel {
  double of_sensitivity;
  double of_value;
  double of_scale;  // A floor, for functions whose error near a zero is absolute.

  // f32 arithmetic, unless every float tensor is f64.
  static ErrorModel For(std::span<const TensorSpec> tensors);

  // For inputs on which sums are exact, so that a long one of one sign has no error to hide in.
  ErrorModel WithExactSums() const { return {of_sensitivity, of_value / 64, of_scale}; }
};

// For a float output. An element's sensitivity is how far it moves when the inputs move by a small
// fraction of themselves, over that fraction.
std::vector<double> DeriveTolerances(Dtype dtype, std::span<const double> expected,
                                     std::vector<double> sensitivities, const ErrorModel& model);

// For an op's output, from how far rounding may move each element. `errors` is empty if they are
// all exact. So is the result, for integers that must be equal.
std::vector<double> TolerancesFromErrors(Dtype dtype, std::span<const double> expected,
                                         std::vector<double> errors, const ErrorModel& model);

// Where sensitivities are not measured: what the user set, or else a guess from the values alone.
// Empty for integers that must be equal.
std::vector<double> UnmeasuredTolerances(Dtype dtype, std::span<const double> expected,
                                         const v1::Check& check, const ErrorModel& model);

// Those that the user set with rtol and atol, if any. Without atol, a value near zero may be as far
// off as a typical one.
std::optional<std::vector<double>> GivenTolerances(const v1::Check& check,
                                                   std::span<const double> expected);

}  // namespace kdyno

#endif  // KDYNO_CORE_RUNNER_TOLERANCE_H_
