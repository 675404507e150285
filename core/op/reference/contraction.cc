#include "core/op/reference/contraction.h"

#include <algorithm>
#include <utility>

#include "core/base/status_macros.h"
#include "core/op/reference/matrix_product.h"
#include "core/op/reference/product_errors.h"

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

// What a subscript divides just this axis by, if the axis is a multiple of that. Otherwise 1.
int64_t DivisorOf(const Expr& expr, const Var& axis) {
  for (const Expr::Read* read : ReadsOf(expr)) {
    for (const Index& subscript : read->subscripts) {
      for (const auto& [atom, factor] : subscript.terms()) {
        const bool divides =
            atom->kind == Index::Atom::Kind::kFloorDiv && (atom->left - axis).AsConstant();
        if (divides && axis.extent % atom->right.constant() == 0) return atom->right.constant();
      }
    }
  }
  return 1;
}

// Both factors of a grouped convolution use `co`, but one only for its group, `co / size`. With
// such an axis cut in two, each group is a product of matrices. The elements keep their order.
Stage WithGroupsApart(Stage stage) {
  for (const Var& axis : std::exchange(stage.axes, {})) {
    const int64_t size = DivisorOf(stage.value, axis);
    const Var group{axis.name + ".group", axis.extent / size}, member{axis.name + ".member", size};
    stage.value = Substitute(stage.value, {{axis.name, Index(group) * size + member}});
    stage.axes.push_back(group);
    if (size > 1) stage.axes.push_back(member);
  }
  return stage;
}

// c += a * b
void AddProduct(int64_t m, int64_t n, int64_t k, Values& a, Values& b, Values& c) {
  if (IsFloat(c.dtype)) {
    Accumulate(MatrixProduct<double>{m, n, k, a.reals.data(), b.reals.data(), c.reals.data()});
  } else {
    Accumulate(
        MatrixProduct<int64_t>{m, n, k, a.integers.data(), b.integers.data(), c.integers.data()});
  }
  if (a.variances.empty() && b.variances.empty()) return;
  for (Values* values : {&a, &b, &c}) values->variances.resize(values->size());
  AddProductErrors(m, n, k, a, b, c);
}

class Contractor {
 public:
  Contractor(const Stage& stage, const Contraction& contraction, Interpreter& interpreter)
      : stage_(stage), contraction_(contraction), interpreter_(interpreter) {}

  absl::Status AddBlock(int64_t batch, const Range& rows, const Range& columns, Values& sums) {
    points_.Fix(contraction_.batch, batch);
    block_.Clear(rows.count * columns.count);
    const Range depth{stage_.reduction_axes};
    for (int64_t k = 0; k < depth.count; k += kBlockDepth) {
      const Range part = depth.Part(k, kBlockDepth);
      KDYNO_RETURN_IF_ERROR(interpreter_.Tabulate(contraction_.left, points_, rows, part, left_));
      KDYNO_RETURN_IF_ERROR(
          interpreter_.Tabulate(contraction_.right, points_, part, columns, right_));
      AddProduct(rows.count, columns.count, part.count, left_, right_, block_);
    }

    if (!block_.variances.empty()) sums.variances.resize(sums.size());
    const std::vector<Index> subscripts(contraction_.axes.begin(), contraction_.axes.end());
    std::vector<int64_t> shape(subscripts.size());
    std::ranges::transform(contraction_.axes, shape.begin(), &Var::extent);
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
  const Expr::Apply* product = AsApply(Primitive::kMul, stage.value);
  if (stage.reducer != Reducer::kSum || !product) return std::nullopt;
  const Stage apart = WithGroupsApart(stage);
  const std::vector<Expr>& factors = apart.value.As<Expr::Apply>()->operands;
  Contraction contraction{.left = factors[0], .right = factors[1], .axes = apart.axes};
  for (const Var& axis : contraction.axes) {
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
