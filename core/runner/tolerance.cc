#include "core/runner/tolerance.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace kdyno {
namespace {

// The median of the magnitudes that are finite and not zero. A mean would follow the few largest.
double TypicalMagnitude(std::span<const double> values) {
  std::vector<double> magnitudes;
  for (const double value : values) {
    if (std::isfinite(value) && value != 0) magnitudes.push_back(std::abs(value));
  }
  if (magnitudes.empty()) return 0;
  const auto middle = magnitudes.begin() + std::ssize(magnitudes) / 2;
  std::ranges::nth_element(magnitudes, middle);
  return *middle;
}

}  // namespace

ErrorModel ErrorModel::For(std::span<const TensorSpec> tensors) {
  const bool all_f64 = std::ranges::all_of(tensors, [](const TensorSpec& tensor) {
    return tensor.dtype == Dtype::kF64 || !IsFloat(tensor.dtype);
  });
  return all_f64 ? ErrorModel{0x1p-34, 0x1p-34, 0x1p-40} : ErrorModel{0x1p-14, 0x1p-14, 0x1p-20};
}

std::vector<double> DeriveTolerances(Dtype dtype, std::span<const double> expected,
                                     std::vector<double> sensitivities, const ErrorModel& model) {
  // Allows subnormal results to be rounded, or flushed to zero.
  const double tiny = dtype == Dtype::kF16 ? 0x1p-24 : 0x1p-126;
  const double floor = model.of_scale * std::min(1.0, RootMeanSquare(expected)) + tiny;
  const double relative = model.of_value + 2 * InfoOf(dtype).epsilon;
  std::vector<double> tolerances = std::move(sensitivities);
  for (size_t i = 0; i < expected.size(); ++i) {
    tolerances[i] = model.of_sensitivity * tolerances[i] + relative * std::abs(expected[i]) + floor;
  }
  return tolerances;
}

std::vector<double> TolerancesFromErrors(Dtype dtype, std::span<const double> expected,
                                         std::vector<double> errors, const ErrorModel& model) {
  if (!IsFloat(dtype)) {
    if (std::ranges::all_of(errors, [](double error) { return error < 1; })) errors.clear();
    return errors;
  }
  errors.resize(expected.size());
  // DeriveTolerances allows for the last rounding itself.
  const double last_rounding = 2 * InfoOf(dtype).epsilon;
  for (size_t i = 0; i < errors.size(); ++i) {
    errors[i] =
        std::fmax(errors[i] - last_rounding * std::abs(expected[i]), 0) / model.of_sensitivity;
  }
  return DeriveTolerances(dtype, expected, std::move(errors), model);
}

std::vector<double> UnmeasuredTolerances(Dtype dtype, std::span<const double> expected,
                                         const v1::Check& check, const ErrorModel& model) {
  if (std::optional<std::vector<double>> given = GivenTolerances(check, expected))
    return *std::move(given);
  if (!IsFloat(dtype)) return {};
  // What a sum of terms of both signs would have.
  std::vector<double> sensitivities(expected.size(), 3 * TypicalMagnitude(expected));
  return DeriveTolerances(dtype, expected, std::move(sensitivities), model);
}

std::optional<std::vector<double>> GivenTolerances(const v1::Check& check,
                                                   std::span<const double> expected) {
  if (!check.has_rtol() && !check.has_atol()) return std::nullopt;
  const double atol = check.has_atol() ? check.atol() : check.rtol() * TypicalMagnitude(expected);
  std::vector<double> tolerances(expected.size());
  for (size_t i = 0; i < expected.size(); ++i) {
    tolerances[i] = atol + check.rtol() * std::abs(expected[i]);
  }
  return tolerances;
}

}  // namespace kdyno
