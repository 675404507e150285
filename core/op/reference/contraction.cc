#include "core/op/reference/contraction.h"

#include <algorithm>
#include <cmath>

#include "core/base/status_macros.h"
#include "core/op/reference/matrix_product.h"

namespace kdyno::reference {
namespace {

constexpr int64_t kFewestRowsOrColumns = 4;
constexpr int64_t kBlockRowsOrColumns = 1024;
constexpr int64_t kBlockDepth = MatrixProduct<double>::kDeepest;

bool Uses(const Expr& expr, const Var& var) {
  bool used = false;
  const auto look = [&](std::span<const Index> indices) {
    for (const Index& index : indices) used |= index.Uses(var.name);
  };
  Walk(expr, [&](const Expr& node) {
    if (const auto* value = node.As<Expr::IndexValue>()) look({&value->index, 1});
    if (const auto* read = node.As<Expr::Read>()) look(read->subscripts);
    if (const auto* guarded = node.As<Expr::Guarded>()) look(guarded->conditions);
  });
  return used;
}

std::vector<double> SquaresOf(const Values& values) {
  std::vector<double> squares = values.ToReals();
  for (double& x : squares) x *= x;
  return squares;
}

// What each of `a` is to its fellow in `b`, if that is about the same for all.
std::optional<double> CommonRatio(std::span<const double> a, std::span<const double> b) {
  const size_t largest = std::ranges::max_element(b) - b.begin();
  const double ratio = a[largest] / b[largest];
  for (size_t i = 0; i < a.size(); ++i) {
    if (!(std::abs(a[i] - ratio * b[i]) <= a[i] / 64)) return std::nullopt;
  }
  return ratio;
}

// c += a * b, in which a product's variance is a^2 var(b) + var(a) b^2. It spoils `b`.
void AddProduct(int64_t m, int64_t n, int64_t k, Values& a, Values& b, Values& c) {
  const auto add = [&]<typename T>(const std::vector<T>& left, const std::vector<T>& right,
                                   std::vector<T>& sums) {
    Accumulate(MatrixProduct<T>{m, n, k, left.data(), right.data(), sums.data()});
  };
  if (IsFloat(c.dtype)) {
    add(a.reals, b.reals, c.reals);
  } else {
    add(a.integers, b.integers, c.integers);
  }
  if (a.variances.empty() && b.variances.empty()) return;

  for (Values* values : {&a, &b, &c}) values->variances.resize(values->size());
  const std::vector<double> a_squares = SquaresOf(a), b_squares = SquaresOf(b);
  if (const std::optional<double> ratio = CommonRatio(a.variances, a_squares)) {
    // As for an input. That saves a product.
    for (size_t i = 0; i < b_squares.size(); ++i) b.variances[i] += *ratio * b_squares[i];
  } else {
    add(a.variances, b_squares, c.variances);
  }
  add(a_squares, b.variances, c.variances);
}

class Contractor {
 public:
  Contractor(const Stage& stage, const Contraction& contraction, Interpreter& interpreter)
      : stage_(stage), contraction_(contraction), interpreter_(interpreter) {}

  absl::Status AddBlock(int64_t batch, const Range& rows, const Range& columns, Values& sums) {
    points_.Fix(contraction_.batch, batch);
    Clear(block_, rows.count * columns.count);
    const Range depth{stage_.reduction_axes};
    for (int64_t k = 0; k < depth.count; k += kBlockDepth) {
      const Range part = depth.Part(k, kBlockDepth);
      KDYNO_RETURN_IF_ERROR(Tabulate(contraction_.left, rows, part, left_));
      KDYNO_RETURN_IF_ERROR(Tabulate(contraction_.right, part, columns, right_));
      AddProduct(rows.count, columns.count, part.count, left_, right_, block_);
    }

    if (!block_.variances.empty()) sums.variances.resize(sums.size());
    const std::vector<Index> subscripts(stage_.axes.begin(), stage_.axes.end());
    const std::vector<int64_t> shape = stage_.tensor().shape;
    Points points = points_;
    points.Spread(columns);
    for (int64_t row = 0; row < rows.count; ++row) {
      points.Fix(rows.vars, rows.first + row);
      const std::vector<int64_t> offsets = points.OffsetsOf(subscripts, shape);
      const auto store = [&](const auto& from, auto& to) {
        if (from.empty()) return;
        for (int64_t i = 0; i < columns.count; ++i) to[offsets[i]] = from[row * columns.count + i];
      };
      store(block_.reals, sums.reals);
      store(block_.integers, sums.integers);
      store(block_.variances, sums.variances);
    }
    return absl::OkStatus();
  }

 private:
  static void Clear(Values& values, size_t size) {
    const bool is_float = IsFloat(values.dtype);
    values.reals.assign(is_float ? size : 0, 0);
    values.variances.clear();
    values.integers.assign(is_float ? 0 : size, 0);
  }

  absl::Status Tabulate(const Expr& expr, const Range& rows, const Range& columns, Values& table) {
    Clear(table, rows.count * columns.count);
    const auto copy = [width = columns.count](const Line line, const auto& from, auto& to) {
      for (size_t i = 0; i < from.size(); ++i) to[line.At(i, width, 1)] = from[i];
    };
    return interpreter_.Sweep(expr, points_, rows, columns,
                              [&](const Line& line, const Values& values) {
                                copy(line, values.reals, table.reals);
                                copy(line, values.integers, table.integers);
                                if (!values.variances.empty()) table.variances.resize(table.size());
                                copy(line, values.variances, table.variances);
                              });
  }

  const Stage& stage_;
  const Contraction& contraction_;
  Interpreter& interpreter_;
  Points points_;
  // Kept between blocks for their memory.
  Values left_{stage_.value.dtype()};
  Values right_{stage_.value.dtype()};
  Values block_{stage_.value.dtype()};
};

}  // namespace

std::optional<Contraction> AsContraction(const Stage& stage) {
  const auto* product = stage.value.As<Expr::Apply>();
  if (stage.reducer != Reducer::kSum || !product || product->primitive != Primitive::kMul) {
    return std::nullopt;
  }
  Contraction contraction{.left = product->operands[0], .right = product->operands[1]};
  for (const Var& axis : stage.axes) {
    const bool left = Uses(contraction.left, axis), right = Uses(contraction.right, axis);
    (left == right ? contraction.batch
     : left        ? contraction.rows
                   : contraction.columns)
        .push_back(axis);
  }
  if (std::min(CountOf(contraction.rows), CountOf(contraction.columns)) < kFewestRowsOrColumns) {
    return std::nullopt;
  }
  return contraction;
}

absl::Status Contract(const Stage& stage, const Contraction& contraction, Interpreter& interpreter,
                      Values& sums) {
  Contractor contractor(stage, contraction, interpreter);
  const Range rows{contraction.rows}, columns{contraction.columns};
  for (int64_t batch = 0; batch < CountOf(contraction.batch); ++batch) {
    for (int64_t i = 0; i < rows.count; i += kBlockRowsOrColumns) {
      for (int64_t j = 0; j < columns.count; j += kBlockRowsOrColumns) {
        KDYNO_RETURN_IF_ERROR(contractor.AddBlock(batch, rows.Part(i, kBlockRowsOrColumns),
                                                  columns.Part(j, kBlockRowsOrColumns), sums));
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace kdyno::reference
