#include "core/op/reference/product_errors.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "core/op/reference/matrix_product.h"

namespace kdyno::reference {
namespace {

constexpr int64_t kFewestTermsToAverage = 64;

// So a mean makes no error smaller by more than the root of this, which the margins allow for.
constexpr double kMostTimesTheMean = 8;

// Of `term` over each column of a table. Empty unless each column is even.
template <typename Term>
std::optional<std::vector<double>> MeansOfColumns(int64_t rows, int64_t columns, Term term) {
  std::vector<double> means(columns), largest(columns);
  for (int64_t i = 0; i < rows; ++i) {
    for (int64_t j = 0; j < columns; ++j) {
      const double value = term(i * columns + j);
      means[j] += value;
      largest[j] = value > largest[j] ? value : largest[j];
    }
  }
  for (int64_t j = 0; j < columns; ++j) {
    means[j] /= static_cast<double>(rows);
    if (!(largest[j] <= kMostTimesTheMean * means[j])) return std::nullopt;
  }
  return means;
}

bool AddByMeans(int64_t m, int64_t n, int64_t k, const Values& a, const Values& b, Values& c) {
  if (k < kFewestTermsToAverage || !IsFloat(c.dtype)) return false;
  const auto b_squares = MeansOfColumns(k, n, [&](int64_t i) { return b.reals[i] * b.reals[i]; });
  const auto b_variances = MeansOfColumns(k, n, [&](int64_t i) { return b.variances[i]; });
  if (!b_squares || !b_variances) return false;
  for (int64_t i = 0; i < m; ++i) {
    double a_squares = 0, a_variances = 0;
    for (int64_t p = i * k; p < (i + 1) * k; ++p) {
#pragma clang fp reassociate(on)
      a_squares += a.reals[p] * a.reals[p];
      a_variances += a.variances[p];
    }
    for (int64_t j = 0; j < n; ++j) {
      c.variances[i * n + j] += a_squares * (*b_variances)[j] + a_variances * (*b_squares)[j];
    }
  }
  return true;
}

std::vector<double> SquaresOf(const Values& values) {
  std::vector<double> squares = values.ToReals();
  for (double& x : squares) x *= x;
  return squares;
}

}  // namespace

void AddProductErrors(int64_t m, int64_t n, int64_t k, const Values& a, const Values& b,
                      Values& c) {
  if (AddByMeans(m, n, k, a, b, c)) return;
  const auto add = [&](const std::vector<double>& left, const std::vector<double>& right) {
    Accumulate(MatrixProduct<double>{m, n, k, left.data(), right.data(), c.variances.data()});
  };
  add(SquaresOf(a), b.variances);
  add(a.variances, SquaresOf(b));
}

}  // namespace kdyno::reference
