#include "core/op/reference/uncertainty.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "core/op/reference/arithmetic.h"

namespace kdyno::reference {
namespace {

// In units of the dtype's epsilon. A rounding is off by at most half of one, but many of them add
// up to a normal distribution, whose tail must fit too.
constexpr double kRoundingError = 2;
constexpr double kIntrinsicError = 16;

double Square(double x) { return x * x; }

// Each moved as far as it may be off, in the direction of `sign`.
Values Nudged(Values values, int sign) {
  for (size_t i = 0; i < values.reals.size(); ++i) {
    values.reals[i] += sign * std::sqrt(values.variances[i]);
  }
  for (size_t i = 0; i < values.integers.size(); ++i) {
    const double step = std::fmin(std::ceil(std::sqrt(values.variances[i])), 0x1p62);
    const int64_t move =
        values.dtype == Dtype::kBool ? step > 0 : sign * static_cast<int64_t>(step);
    values.integers[i] = static_cast<int64_t>(static_cast<uint64_t>(values.integers[i]) + move);
  }
  values.Overflow();
  return values;
}

// Needs no derivative, and sees a jump, as at a comparison or a cast to an integer.
void AddByNudging(const Expr& expr, std::span<Values> operands, Values& operand, Values& result) {
  const auto moved = [&](int sign) {
    Values original = std::exchange(operand, Nudged(operand, sign));
    std::vector<double> values = Compute(expr, operands).ToReals();
    operand = std::move(original);
    return values;
  };
  const std::vector<double> base = result.ToReals(), up = moved(1), down = moved(-1);
  for (size_t i = 0; i < base.size(); ++i) {
    const auto change = [&](double to) { return std::isfinite(to) ? Square(to - base[i]) : 0; };
    result.variances[i] += std::max(change(up[i]), change(down[i]));
  }
}

// Returns false unless `expr` is one of the common operations, whose slopes are plain.
bool AddBySlope(const Expr& expr, std::span<const Values> operands, size_t which, Values& result) {
  using enum Primitive;
  const auto* apply = expr.As<Expr::Apply>();
  if (apply == nullptr || !IsFloat(result.dtype)) return false;
  const std::vector<double>& variances = operands[which].variances;
  if (apply->primitive == kMul) {
    const std::vector<double>& slopes = operands[1 - which].reals;
    for (size_t i = 0; i < slopes.size(); ++i) {
      result.variances[i] += Square(slopes[i]) * variances[i];
    }
    return true;
  }
  if (apply->primitive != kAdd && apply->primitive != kSub && apply->primitive != kCast) {
    return false;
  }
  for (size_t i = 0; i < variances.size(); ++i) result.variances[i] += variances[i];
  return true;
}

}  // namespace

void AddRelativeError(double fraction, Values& values) {
  if (!IsFloat(values.dtype)) return;
  values.variances.resize(values.size());
  for (size_t i = 0; i < values.reals.size(); ++i) {
    const double value = values.reals[i];
    const double variance = values.variances[i] + Square(fraction * value);
    values.variances[i] = std::abs(value) < INFINITY ? variance : 0;
  }
}

void PropagateErrors(const Expr& expr, std::span<Values> operands, Values& result) {
  for (size_t which = 0; which < operands.size(); ++which) {
    if (operands[which].variances.empty()) continue;
    result.variances.resize(result.size());
    if (!AddBySlope(expr, operands, which, result)) {
      AddByNudging(expr, operands, operands[which], result);
    }
  }
  if (result.dtype == Dtype::kBool && operands.size() == 2 && IsFloat(operands[0].dtype)) {
    // Doubles are not equal by chance: one is a copy of the other, as a maximum is, in any kernel.
    for (size_t i = 0; i < result.variances.size(); ++i) {
      if (operands[0].reals[i] == operands[1].reals[i]) result.variances[i] = 0;
    }
  }
  const double units = expr.As<Expr::Call>() ? kIntrinsicError : kRoundingError;
  AddRelativeError(units * InfoOf(result.dtype).epsilon, result);
  if (result.dtype == Dtype::kF16) {
    for (double& variance : result.variances) variance += Square(0x1p-24);  // Subnormals' spacing.
  }
}

void AddSummingError(int64_t terms, Values& sums) {
  const auto n = static_cast<double>(terms);
  const double epsilon = InfoOf(sums.dtype).epsilon;
  // Terms of both signs make partial sums that are larger than the result.
  for (double& variance : sums.variances) variance *= 1 + 32 * n * epsilon;
  // Most roundings cancel, but terms that are too small to count are all lost in one direction.
  AddRelativeError(epsilon * (kRoundingError * std::sqrt(n) + n / 64), sums);
}

}  // namespace kdyno::reference
