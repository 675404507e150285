// The values that kernels are fed.
#ifndef KDYNO_CORE_RUNNER_INPUT_VALUES_H_
#define KDYNO_CORE_RUNNER_INPUT_VALUES_H_

#include <cstdint>
#include <string_view>

#include "core/base/random.h"
#include "core/runner/runner.h"
#include "core/runner/tensor_spec.h"

namespace kdyno {

// How floats are drawn. A tensor's own range overrides the bounds.
enum class Distribution : uint8_t {
  kNearOne,        // Magnitudes in [0.5, 2), so that every term of a sum counts.
  kWide,           // Magnitudes below kWideBound, for the tails of functions.
  kSmallIntegers,  // 1, 2 and 3, whose sums are exact.
  kConstant,       // One small integer per tensor, so that its layout cannot matter.
};

inline constexpr double kWideBound = 8;

enum class Domain : uint8_t { kBothSigns, kPositive, kNegative, kUnitInterval };

// For functions that are not defined everywhere.
inline Domain Narrower(Domain domain) {
  return domain == Domain::kBothSigns ? Domain::kPositive : Domain::kUnitInterval;
}

struct ValueRecipe {
  Distribution distribution = Distribution::kNearOne;
  Domain domain = Domain::kBothSigns;
  // For integers with no range of their own. They are never 0.
  TensorSpec::Range integers = {1, 1};
  // For floats with no range of their own: a factor on the magnitudes of kNearOne and kWide.
  double scale = 1;
};

// From 1 to at most 15, staying below whatever `tensor` could index: its own first axis, every
// axis of the others, and integer scalars, which may be sizes. Sizes of 1 are ignored, since 0 is
// no divisor.
TensorSpec::Range SafeIntegers(const RunnerInput& input, const TensorSpec& tensor);

// Both signs and much of the dtype, with room left for sums in the wider ones.
TensorSpec::Range WideIntegers(Dtype dtype);

Bytes GenerateValues(const TensorSpec& tensor, const ValueRecipe& recipe, Random& random);

// Integers that are uniform over the whole dtype. Zero and both extremes are among 12 or more.
Bytes GenerateAnyIntegers(const TensorSpec& tensor, Random& random);

// Integers of every number of digits alike, so that small ones are common and extremes rare.
Bytes GenerateIntegersOfAnySize(const TensorSpec& tensor, Random& random);

// Scales each element of a float tensor by 1 + u * step, with u uniform in (-1, 1).
Bytes PerturbValues(const TensorSpec& tensor, std::string_view elements, double step,
                    Random& random);

}  // namespace kdyno

#endif  // KDYNO_CORE_RUNNER_INPUT_VALUES_H_
