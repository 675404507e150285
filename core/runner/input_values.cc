#include "core/runner/input_values.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

#include "absl/strings/numbers.h"

namespace kdyno {
namespace {

// Neighbouring arguments differ, so that reading the wrong one shows, and 1 would hide a product.
double ConstantFor(const TensorSpec& tensor, const ValueRecipe& recipe) {
  const double constant = tensor.argument % 2 == 0 ? 3 : 2;
  if (tensor.dtype == Dtype::kBool && !tensor.range) return 1;
  if (!tensor.range)
    return IsFloat(tensor.dtype) ? constant : std::min(constant, recipe.integers.high);
  const auto [low, high] = *tensor.range;
  return IsFloat(tensor.dtype) ? std::clamp(constant, low, high)
                               : std::clamp(constant, std::ceil(low), std::floor(high));
}

// Interpolates, since `high - low` may overflow.
double Between(double low, double high, Random& random) {
  return std::lerp(low, high, random.Uniform(0, 1));
}

void DrawIntegers(const TensorSpec& tensor, const ValueRecipe& recipe, Random& random,
                  std::span<double> values) {
  const bool is_free = !tensor.range && tensor.dtype != Dtype::kBool;
  const TensorSpec::Range range =
      is_free ? recipe.integers : tensor.range.value_or(TensorSpec::Range{0, 1});
  const double low = std::ceil(range.low);
  const double high = std::floor(range.high);
  for (double& value : values) {
    value = std::min(std::floor(Between(low, high + 1, random)), high);
    if (is_free && value == 0) value = 1;
  }
}

void DrawFloats(const TensorSpec& tensor, const ValueRecipe& recipe, Random& random,
                std::span<double> values) {
  const bool one_sign = recipe.domain != Domain::kBothSigns;
  if (recipe.distribution == Distribution::kSmallIntegers) {
    const auto [low, high] = tensor.range.value_or(TensorSpec::Range{one_sign ? 0.0 : -3.0, 3});
    std::vector<double> choices = {-3, -2, -1, 1, 2, 3};
    std::erase_if(choices, [&](double choice) { return choice < low || choice > high; });
    if (!choices.empty()) {
      for (double& value : values) value = choices[random.Bits() % choices.size()];
      return;
    }
  }
  if (tensor.range || recipe.domain == Domain::kUnitInterval) {
    const auto [low, high] = tensor.range.value_or(TensorSpec::Range{1.0 / 16, 15.0 / 16});
    for (double& value : values) value = Between(low, high, random);
    return;
  }
  const bool wide = recipe.distribution == Distribution::kWide;
  const double scale = recipe.domain == Domain::kNegative ? -recipe.scale : recipe.scale;
  for (double& value : values) {
    value = scale * (wide ? random.Uniform(0, kWideBound) : random.Uniform(0.5, 2));
    if (!one_sign) value *= random.Sign();
  }
}

}  // namespace

TensorSpec::Range SafeIntegers(const RunnerInput& input, const TensorSpec& tensor) {
  int64_t highest = 15;
  const auto stay_below = [&](int64_t size) {
    if (size > 1) highest = std::min(highest, size - 1);
  };
  for (int i = 0; i < input.arguments_size(); ++i) {
    const v1::Argument& argument = input.arguments(i);
    for (const int64_t extent : argument.tensor().shape()) {
      stay_below(extent);
      if (i == tensor.argument) break;
    }
    if (int64_t size; argument.has_scalar() && !IsFloat(*ParseDtype(argument.scalar().dtype())) &&
                      absl::SimpleAtoi(argument.scalar().value(), &size)) {
      stay_below(size);
    }
  }
  return {1, static_cast<double>(highest)};
}

TensorSpec::Range WideIntegers(Dtype dtype) {
  return {std::max(InfoOf(dtype).lowest, -0x1p20), std::min(InfoOf(dtype).highest, 0x1p20)};
}

Bytes GenerateValues(const TensorSpec& tensor, const ValueRecipe& recipe, Random& random) {
  constexpr size_t kBlock = 4096;
  Bytes elements(tensor.bytes(), '\0');
  std::vector<double> values;
  for (size_t done = 0; done < tensor.elements(); done += kBlock) {
    values.resize(std::min(kBlock, tensor.elements() - done));
    if (recipe.distribution == Distribution::kConstant) {
      std::ranges::fill(values, ConstantFor(tensor, recipe));
    } else if (IsFloat(tensor.dtype)) {
      DrawFloats(tensor, recipe, random, values);
    } else {
      DrawIntegers(tensor, recipe, random, values);
    }
    EncodeElements(tensor.dtype, values, &elements[done * InfoOf(tensor.dtype).size]);
  }
  return elements;
}

Bytes GenerateAnyIntegers(const TensorSpec& tensor, Random& random) {
  const DtypeInfo& info = InfoOf(tensor.dtype);
  Bytes elements(tensor.bytes(), '\0');
  for (size_t offset = 0; offset < elements.size(); offset += sizeof(uint64_t)) {
    const uint64_t bits = random.Bits();
    std::memcpy(&elements[offset], &bits, std::min(sizeof bits, elements.size() - offset));
  }
  // Few, or they would win every maximum.
  const uint64_t lowest = info.lowest < 0 ? uint64_t{1} << (8 * info.size - 1) : 0;
  const uint64_t edges[] = {lowest, lowest - 1, 0};
  const size_t count = std::min(tensor.elements() / 4, 3 + tensor.elements() / 4096);
  for (size_t i = 0; i < count; ++i) {
    const size_t spacing = tensor.elements() / count;
    const size_t element = i * spacing + random.Bits() % spacing;
    std::memcpy(&elements[element * info.size], &edges[i % 3], info.size);
  }
  return elements;
}

Bytes GenerateIntegersOfAnySize(const TensorSpec& tensor, Random& random) {
  const DtypeInfo& info = InfoOf(tensor.dtype);
  Bytes elements(tensor.bytes(), '\0');
  for (size_t offset = 0; offset < elements.size(); offset += info.size) {
    const uint64_t bits = random.Bits();
    const uint64_t shift = 63 - random.Bits() % (8 * info.size);
    const uint64_t value = info.lowest < 0 ? static_cast<int64_t>(bits) >> shift : bits >> shift;
    std::memcpy(&elements[offset], &value, info.size);
  }
  return elements;
}

Bytes PerturbValues(const TensorSpec& tensor, std::string_view elements, double step,
                    Random& random) {
  std::vector<double> values = Decode(tensor.dtype, elements);
  for (double& value : values) {
    // Values on a bound may cross it. Clamped, they would all move one way, and inflate a sum's
    // sensitivity.
    const bool inside = tensor.range && value > tensor.range->low && value < tensor.range->high;
    value *= 1 + random.Uniform(-step, step);
    if (inside) value = std::clamp(value, tensor.range->low, tensor.range->high);
  }
  return Encode(tensor.dtype, values);
}

}  // namespace kdyno
