#ifndef KDYNO_CORE_RUNNER_TENSOR_SPEC_H_
#define KDYNO_CORE_RUNNER_TENSOR_SPEC_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/base/dtype.h"
#include "core/runner/runner.h"

namespace kdyno {

// A tensor's elements: row-major, with no header.
using Bytes = std::string;

// One tensor argument, parsed.
struct TensorSpec {
  struct Range {
    double low;
    double high;
  };

  int argument = 0;  // Its position, scalars included.
  Dtype dtype = Dtype::kF32;
  std::vector<int64_t> shape;
  v1::Role role = v1::ROLE_UNSPECIFIED;
  std::optional<Range> range;

  size_t elements() const;
  size_t bytes() const { return elements() * InfoOf(dtype).size; }

  bool readable() const { return role != v1::ROLE_OUT; }
  bool writable() const { return role != v1::ROLE_IN; }

  std::vector<int64_t> IndexOf(size_t element) const;

  // "argument 2 at [77, 5]"
  std::string Describe(size_t element) const;
};

// The tensors of a valid input, in order.
std::vector<TensorSpec> TensorsOf(const RunnerInput& input);

std::vector<double> Decode(Dtype dtype, std::string_view elements);
Bytes Encode(Dtype dtype, std::span<const double> values);

// The root mean square of the finite values, or 0.
double RootMeanSquare(std::span<const double> values);

bool AreFinite(std::span<const double> values);

// Whether all are whole numbers below 2^24, whose f32 sums are exact in any order.
bool AreSmallIntegers(std::span<const double> values);

}  // namespace kdyno

#endif  // KDYNO_CORE_RUNNER_TENSOR_SPEC_H_
