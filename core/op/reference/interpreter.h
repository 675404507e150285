#ifndef KDYNO_CORE_OP_REFERENCE_INTERPRETER_H_
#define KDYNO_CORE_OP_REFERENCE_INTERPRETER_H_

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "core/op/computation.h"
#include "core/op/reference/points.h"
#include "core/op/reference/values.h"

namespace kdyno::reference {

// Part of a row or of a column of a table.
struct Line {
  int64_t row;
  int64_t column;
  bool across;  // It is part of a row.

  // Where its `i`th cell lies in an array with these strides.
  int64_t At(size_t i, int64_t row_stride, int64_t column_stride) const {
    return row * row_stride + column * column_stride +
           static_cast<int64_t>(i) * (across ? column_stride : row_stride);
  }
};

// Evaluates expressions of the tensors that it holds, a line of elements at a time.
class Interpreter {
 public:
  // An input's bytes, which must outlive the interpreter, or a stage's values.
  using Elements = std::variant<std::string_view, Values>;

  Interpreter(double input_error, std::function<bool()> cancelled)
      : input_error_(input_error), cancelled_(std::move(cancelled)) {}

  void Put(const Tensor& tensor, Elements elements);
  Values TakeStage(const std::string& name);

  // Evaluates `expr` over a table, with any other variables as they are in `points`. `visit` gets
  // each cell once.
  absl::Status Sweep(const Expr& expr, Points points, const Range& rows, const Range& columns,
                     absl::FunctionRef<void(const Line&, const Values&)> visit);

  // Likewise, into a row-major `table` of the expression's dtype, whose memory is used again.
  absl::Status Tabulate(const Expr& expr, const Points& points, const Range& rows,
                        const Range& columns, Values& table);

 private:
  struct Held {
    Tensor tensor;
    Elements elements;
  };

  absl::Status CountLines(int64_t lines);
  bool IsFasterAcross(const Expr& expr, const Range& rows, const Range& columns) const;
  Values ValuesOf(const Expr& expr, const Points& points) const;
  Values Read(const Expr::Read& read, const Points& points) const;
  Values Choose(const Expr::Guarded& guarded, const Points& points) const;
  Values Operate(const Expr& expr, std::span<const Expr> operands, const Points& points) const;

  const double input_error_;
  const std::function<bool()> cancelled_;
  absl::flat_hash_map<std::string, Held> tensors_;
  int64_t lines_until_check_ = 0;
};

}  // namespace kdyno::reference

#endif  // KDYNO_CORE_OP_REFERENCE_INTERPRETER_H_
