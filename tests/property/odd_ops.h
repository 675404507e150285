#ifndef KDYNO_TESTS_PROPERTY_ODD_OPS_H_
#define KDYNO_TESTS_PROPERTY_ODD_OPS_H_

#include <string_view>

namespace kdyno {

// Users' ops that move through memory as no built-in one does. Each has the fields m and n.
inline constexpr std::string_view kOddOps[] = {
    // Backwards, and along a diagonal.
    R"(input x: f32[m, n], d: f32[n, n]
       t[i, j < n] = x[i, n - 1 - j] * d[j, j]
       y[i < m, j] = t[m - 1 - i, j] + t[i, j])",
    // A triangle of terms.
    R"(input x: f32[m, n]
       y[i, j < n] += k <= j ? x[i, k] : 0)",
    // Around a ring, and clamped at an edge.
    R"(input x: i16[m, n]
       t[i, j] = x[i, j] * 3 + j
       y[i < m, j < n] = t[(i + 2) % m, min(j + 1, n - 1)] - t[i, max(j - 2, 0)])",
    // Reshaped, and repeated.
    R"(input x: f64[m, n]
       flat[p < m * n] = x[p / n, p % n] + 1
       y[q < 3 * m * n] = flat[q / 3] * 2)",
    // Two outputs, one of which the other reads, and a tensor with no dimensions.
    R"(input x: f32[m, n]
       top max= x[i, j]
       low[j] min= x[i, j]
       y[i, j] = x[i, j] - low[j] + top
       output low, y)",
    // One product after another, with a tensor that is read twice.
    R"(input x: f32[m, n]
       gram[i, j] += x[i, k] * x[j, k]
       y[i, k] += gram[i, j] * x[j, k])",
    // A stencil of a stencil, with every other element.
    R"(input x: i8[m, n]
       wide[i, j < 2 * n + 2] = j % 2 == 0 && j < 2 * n ? x[i, j / 2] : 0
       blur[i, j < 2 * n] += wide[i, j + r] for r < 3
       y[i < m, j] = i > 0 ? blur[i - 1, j] + blur[i, j] : blur[i, j])",
};

// Casts, comparisons and arithmetic, between any two dtypes.
inline constexpr std::string_view kConversions = R"(
    param from = f32, to = f32
    input x: from[m, n], w: to[n]
    y[i, j] = to(x[i, j]) < w[j] ? to(x[i, j]) : w[j]
    top[i] max= w[j] >= 0 ? x[i, j] : from(w[j])
    sums[j] += to(x[i, j]) * w[j] - j)";

// The same for integers, with nothing that depends on an element's position.
inline constexpr std::string_view kWideIntegers = R"(
    param from = i8, to = i8
    input x: from[m, n], w: to[n]
    y[i, j] = min(to(x[i, j]), w[j]) * w[j] - abs(w[j])
    shifted[i, j < n - 1] = x[i, j + 1] + from(w[j])
    sums[j] += to(x[i, j]) * w[j]
    top[i] max= x[i, j])";

}  // namespace kdyno

#endif  // KDYNO_TESTS_PROPERTY_ODD_OPS_H_
