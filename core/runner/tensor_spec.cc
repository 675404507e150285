#include "core/runner/tensor_spec.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace kdyno {

size_t TensorSpec::elements() const {
  size_t count = 1;
  for (const int64_t extent : shape) count *= extent;
  return count;
}

std::vector<int64_t> TensorSpec::IndexOf(size_t element) const {
  std::vector<int64_t> index(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; element /= shape[axis]) {
    index[axis] = static_cast<int64_t>(element % shape[axis]);
  }
  return index;
}

std::string TensorSpec::Describe(size_t element) const {
  return absl::StrCat("argument ", argument, " at [", absl::StrJoin(IndexOf(element), ", "), "]");
}

std::vector<TensorSpec> TensorsOf(const RunnerInput& input) {
  std::vector<TensorSpec> tensors;
  for (int i = 0; i < input.arguments_size(); ++i) {
    if (!input.arguments(i).has_tensor()) continue;
    const v1::Tensor& tensor = input.arguments(i).tensor();
    tensors.push_back({.argument = i,
                       .dtype = *ParseDtype(tensor.dtype()),
                       .shape = {tensor.shape().begin(), tensor.shape().end()},
                       .role = tensor.role()});
    if (tensor.has_range()) tensors.back().range = {tensor.range().low(), tensor.range().high()};
  }
  return tensors;
}

std::vector<double> Decode(Dtype dtype, std::string_view elements) {
  std::vector<double> values(elements.size() / InfoOf(dtype).size);
  DecodeElements(dtype, elements.data(), values);
  return values;
}

Bytes Encode(Dtype dtype, std::span<const double> values) {
  Bytes elements(values.size() * InfoOf(dtype).size, '\0');
  EncodeElements(dtype, values, elements.data());
  return elements;
}

double RootMeanSquare(std::span<const double> values) {
  long double sum = 0;  // The square of a large double needs the range.
  size_t count = 0;
  for (const double value : values) {
    if (!std::isfinite(value)) continue;
    sum += static_cast<long double>(value) * value;
    ++count;
  }
  return count == 0 ? 0 : static_cast<double>(std::sqrt(sum / count));
}

bool AreFinite(std::span<const double> values) {
  return std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
}

bool AreSmallIntegers(std::span<const double> values) {
  return std::ranges::all_of(
      values, [](double value) { return std::abs(value) < 0x1p24 && value == std::trunc(value); });
}

}  // namespace kdyno
