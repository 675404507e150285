#include "core/runner/expected_tensor.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "core/runner/result.h"

namespace kdyno {
namespace {

struct WrongElements {
  size_t first = 0;
  size_t count = 0;

  void Add(size_t element) {
    if (count++ == 0) first = element;
  }
};

// Compares bytes, since a double cannot hold every 64-bit integer.
WrongElements FindUnequal(size_t size, std::string_view actual, std::string_view expected) {
  WrongElements wrong;
  if (actual == expected) return wrong;
  for (size_t offset = 0; offset < actual.size(); offset += size) {
    if (actual.substr(offset, size) != expected.substr(offset, size)) wrong.Add(offset / size);
  }
  return wrong;
}

WrongElements FindOutsideTolerance(Dtype dtype, std::string_view actual,
                                   const ExpectedTensor& expected,
                                   const std::optional<Poison>& poison) {
  constexpr size_t kBlock = 256;
  std::array<double, kBlock> got, wanted;
  const size_t size = InfoOf(dtype).size;
  WrongElements wrong;
  for (size_t start = 0; start < expected.tolerances.size(); start += kBlock) {
    const size_t count = std::min(kBlock, expected.tolerances.size() - start);
    DecodeElements(dtype, &actual[start * size], {got.data(), count});
    DecodeElements(dtype, &expected.values[start * size], {wanted.data(), count});
    // Nearly every block passes this, which is vectorized.
    size_t inside = 0;
    for (size_t i = 0; i < count; ++i) {
      inside += std::abs(got[i] - wanted[i]) < expected.tolerances[start + i];
    }
    if (inside == count) continue;
    for (size_t i = 0; i < count; ++i) {
      bool right;
      if (std::isfinite(wanted[i])) {
        right = std::abs(got[i] - wanted[i]) <= expected.tolerances[start + i];
      } else if (std::isnan(wanted[i])) {
        right = (std::isnan(got[i]) || expected.any_value_for_nan) &&
                !(poison && poison->IsAt(actual, start + i));
      } else {
        right = got[i] == wanted[i];
      }
      if (!right) wrong.Add(start + i);
    }
  }
  return wrong;
}

double ValueAt(Dtype dtype, std::string_view elements, size_t element) {
  double value;
  DecodeElements(dtype, &elements[element * InfoOf(dtype).size], {&value, 1});
  return value;
}

std::string FormatAt(Dtype dtype, std::string_view elements, size_t element) {
  if (dtype == Dtype::kI64 || dtype == Dtype::kU64) {
    uint64_t bits;
    std::memcpy(&bits, &elements[element * sizeof bits], sizeof bits);
    return dtype == Dtype::kI64 ? absl::StrCat(static_cast<int64_t>(bits)) : absl::StrCat(bits);
  }
  const int digits = dtype == Dtype::kF64 ? 16 : IsFloat(dtype) ? 8 : 10;
  return absl::StrFormat("%.*g", digits, ValueAt(dtype, elements, element));
}

}  // namespace

std::optional<RunnerResult> FindWrongResult(const TensorSpec& tensor, std::string_view actual,
                                            const ExpectedTensor& expected,
                                            const std::optional<Poison>& poison) {
  const Dtype dtype = tensor.dtype;
  const bool exact = expected.tolerances.empty();
  const auto [first, count] = exact ? FindUnequal(InfoOf(dtype).size, actual, expected.values)
                                    : FindOutsideTolerance(dtype, actual, expected, poison);
  if (count == 0) return std::nullopt;

  v1::Mismatch mismatch;
  mismatch.set_argument(tensor.argument);
  for (const int64_t position : tensor.IndexOf(first)) mismatch.add_index(position);
  mismatch.set_actual(ValueAt(dtype, actual, first));
  mismatch.set_expected(ValueAt(dtype, expected.values, first));
  mismatch.set_tolerance(exact || !std::isfinite(mismatch.expected()) ? 0
                                                                      : expected.tolerances[first]);
  mismatch.set_count(static_cast<int64_t>(count));

  std::string message = absl::StrFormat(
      "%s is %s, expected %s with tolerance %.3g; %d of %d elements are wrong",
      tensor.Describe(first), FormatAt(dtype, actual, first),
      FormatAt(dtype, expected.values, first), mismatch.tolerance(), count, tensor.elements());
  if (poison && poison->IsAt(actual, first)) {
    message +=
        ". That element was never written, or was read first: outputs start as poison, not as "
        "zeros";
  } else if (std::isnan(mismatch.expected())) {
    message +=
        ". If the kernel is meant for some inputs only, bound them, as in --in f32:64:0.5..2";
  }
  RunnerResult result = FailedResult(v1::STATUS_WRONG_RESULT, message);
  *result.mutable_mismatch() = mismatch;
  return result;
}

}  // namespace kdyno
