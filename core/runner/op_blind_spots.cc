#include "core/runner/op_blind_spots.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <span>

#include "absl/strings/str_cat.h"

namespace kdyno {
namespace {

// A term that is dropped from a long, inexact sum of one sign nears the tolerance, and in a very
// long one it is below.
constexpr int64_t kLongSum = 1 << 12;
constexpr int64_t kVeryLongSum = 1 << 15;
// With fewer, all of them may well lie in the half of the terms that a kernel does read.
constexpr int64_t kEnoughWinners = 16;
// Beside values near 1, a smaller one moves a result by little more than its tolerance.
constexpr double kSmallAddend = 0x1p-9;

// The number of terms in the longest sum of f32.
int64_t LongestSum(const Computation& computation) {
  int64_t longest = 0;
  for (const Stage& stage : computation.stages) {
    if (stage.reducer == Reducer::kSum && stage.value.dtype() == Dtype::kF32)
      longest = std::max(longest, CountOf(stage.reduction_axes));
  }
  return longest;
}

// The least of the small constants that it adds, such as a norm's epsilon.
std::optional<double> LeastAddend(const Computation& computation) {
  std::optional<double> least;
  for (const Stage& stage : computation.stages) {
    Walk(stage.value, [&](const Expr& expr) {
      const Expr::Apply* sum = AsApply(Primitive::kAdd, expr);
      if (sum == nullptr) return;
      for (const Expr& operand : sum->operands) {
        const auto* real = operand.As<Expr::Real>();
        if (real && real->value > 0 && real->value < least.value_or(kSmallAddend))
          least = real->value;
      }
    });
  }
  return least;
}

// Inputs whose squares are near `addend`, but which stay clear of the subnormal numbers.
double ScaleFor(double addend, const Computation& computation) {
  const bool has_f16 = std::ranges::any_of(
      computation.Arguments(), [](const Tensor& tensor) { return tensor.dtype == Dtype::kF16; });
  return std::max(std::sqrt(addend), has_f16 ? 0x1p-9 : 0x1p-30);
}

}  // namespace

Recipes OpeningsFor(const Computation& computation, Domain domain) {
  const auto reduces_by = [&](Reducer reducer) {
    return std::ranges::any_of(computation.stages,
                               [&](const Stage& stage) { return stage.reducer == reducer; });
  };
  Recipes recipes;
  if (LongestSum(computation) >= kLongSum)
    recipes.push_back({Distribution::kSmallIntegers, domain});
  // Then the winner is the nearest to 0, which sets it far from its runner-up, and a start from 0
  // would beat it.
  if (reduces_by(Reducer::kMax)) recipes.push_back({Distribution::kWide, Domain::kNegative});
  if (reduces_by(Reducer::kMin)) recipes.push_back({Distribution::kWide, Domain::kPositive});
  if (const std::optional<double> addend = LeastAddend(computation))
    recipes.push_back({.domain = domain, .scale = ScaleFor(*addend, computation)});
  return recipes;
}

std::string CaveatOfReductions(const Computation& computation, bool has_exact_sums) {
  if (const int64_t terms = LongestSum(computation); terms >= kVeryLongSum && !has_exact_sums) {
    return absl::StrCat("a weak check, since a few terms that are dropped from a sum of ", terms,
                        " in f32 may pass for rounding");
  }
  for (const Stage& stage : computation.stages) {
    const bool picks = stage.reducer.value_or(Reducer::kSum) != Reducer::kSum;
    if (picks && std::ranges::count(computation.outputs, stage.name) > 0 &&
        CountOf(stage.axes) < kEnoughWinners && CountOf(stage.reduction_axes) > kEnoughWinners) {
      return absl::StrCat("a weak check, since ", stage.name,
                          " shows only a few winners, and a kernel that skips other terms passes");
    }
  }
  return "";
}

}  // namespace kdyno
