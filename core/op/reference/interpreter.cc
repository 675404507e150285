#include "core/op/reference/interpreter.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "absl/functional/overload.h"
#include "core/base/status_macros.h"
#include "core/op/reference/arithmetic.h"
#include "core/op/reference/uncertainty.h"

namespace kdyno::reference {
namespace {

// Long enough to hide the cost of walking the tree, and short enough to stay in the first cache.
constexpr int64_t kLongestLine = 512;
constexpr int64_t kShortLine = 32;
constexpr int64_t kLinesPerCancellationCheck = 256;

template <size_t kSize>
void Gather(std::string_view from, std::span<const int64_t> offsets, char* to) {
  for (size_t i = 0; i < offsets.size(); ++i) {
    std::memcpy(to + i * kSize, from.data() + offsets[i] * kSize, kSize);
  }
}

std::string Gather(std::string_view from, size_t size, std::span<const int64_t> offsets) {
  std::string to(offsets.size() * size, '\0');
  const auto gather = size == 1   ? Gather<1>
                      : size == 2 ? Gather<2>
                      : size == 4 ? Gather<4>
                                  : Gather<8>;
  gather(from, offsets, to.data());
  return to;
}

template <typename T>
std::vector<T> Pick(const std::vector<T>& from, std::span<const int64_t> offsets) {
  std::vector<T> to(from.empty() ? 0 : offsets.size());
  for (size_t i = 0; i < to.size(); ++i) to[i] = from[offsets[i]];
  return to;
}

// Whether the offset of each cell is a part for its row plus a part for its column.
bool IsSeparable(const Expr::Read& read, const Range& rows, const Range& columns) {
  const auto among = [](const Range& range) {
    return [&](const Var& var) { return std::ranges::count(range.vars, var.name, &Var::name) > 0; };
  };
  return std::ranges::none_of(read.subscripts, [&](const Index& subscript) {
    return subscript.TermsUsing(among(rows)).Uses(among(columns));
  });
}

template <typename T>
void PickTable(const std::vector<T>& from, std::span<const int64_t> rows,
               std::span<const int64_t> columns, std::vector<T>& table) {
  table.resize(from.empty() ? 0 : rows.size() * columns.size());
  if (from.empty()) return;
  T* cell = table.data();
  for (const int64_t row : rows) {
    const T* first = &from[row];
    for (const int64_t column : columns) *cell++ = first[column - columns[0]];
  }
}

}  // namespace

void Interpreter::Put(const Tensor& tensor, Elements elements) {
  tensors_.insert_or_assign(tensor.name, Held{tensor, std::move(elements)});
}

Values Interpreter::TakeStage(const std::string& name) {
  return std::get<Values>(std::move(tensors_.extract(name).mapped().elements));
}

// Long lines matter most, and then reading the largest tensor in the order of memory.
bool Interpreter::IsFasterAcross(const Expr& expr, const Range& rows, const Range& columns) const {
  bool across = columns.count > rows.count;
  if (std::min(rows.count, columns.count) < kShortLine) return across;
  int64_t largest = 0;
  for (const Expr::Read* read : ReadsOf(expr)) {
    const int64_t elements = tensors_.at(read->tensor).tensor.elements();
    if (elements <= largest || read->subscripts.empty()) continue;
    largest = elements;
    across = read->subscripts.back().Uses(columns.vars.back().name);
  }
  return across;
}

absl::Status Interpreter::Sweep(const Expr& expr, Points points, const Range& rows,
                                const Range& columns,
                                absl::FunctionRef<void(const Line&, const Values&)> visit) {
  const bool across = IsFasterAcross(expr, rows, columns);
  const Range& along = across ? columns : rows;
  const Range& lines = across ? rows : columns;
  for (int64_t start = 0; start < along.count; start += kLongestLine) {
    points.Spread(along.Part(start, kLongestLine));
    for (int64_t line = 0; line < lines.count; ++line) {
      KDYNO_RETURN_IF_ERROR(CountLines(1));
      points.Fix(lines.vars, lines.first + line);
      visit(across ? Line{line, start, true} : Line{start, line, false}, ValuesOf(expr, points));
    }
  }
  return absl::OkStatus();
}

absl::Status Interpreter::Tabulate(const Expr& expr, const Points& points, const Range& rows,
                                   const Range& columns, Values& table) {
  // A convolution reads its padded image many times over, which is worth a way of its own.
  if (const auto* read = expr.As<Expr::Read>(); read && IsSeparable(*read, rows, columns)) {
    const auto& [tensor, elements] = tensors_.at(read->tensor);
    const auto offsets = [&](const Range& along, const Range& other) {
      Points edge = points;
      edge.Fix(other.vars, other.first);
      edge.Spread(along);
      return edge.OffsetsOf(read->subscripts, tensor.shape);
    };
    if (const auto* stage = std::get_if<Values>(&elements)) {
      const std::vector<int64_t> down = offsets(rows, columns), across = offsets(columns, rows);
      PickTable(stage->reals, down, across, table.reals);
      PickTable(stage->integers, down, across, table.integers);
      PickTable(stage->variances, down, across, table.variances);
      return CountLines(rows.count);
    }
  }
  table.Clear(rows.count * columns.count);
  const auto copy = [width = columns.count](const Line line, const auto& from, auto& to) {
    for (size_t i = 0; i < from.size(); ++i) to[line.At(i, width, 1)] = from[i];
  };
  return Sweep(expr, points, rows, columns, [&](const Line& line, const Values& values) {
    copy(line, values.reals, table.reals);
    copy(line, values.integers, table.integers);
    if (!values.variances.empty()) table.variances.resize(table.size());
    copy(line, values.variances, table.variances);
  });
}

absl::Status Interpreter::CountLines(int64_t lines) {
  lines_until_check_ -= lines;
  if (lines_until_check_ > 0) return absl::OkStatus();
  lines_until_check_ = kLinesPerCancellationCheck;
  if (cancelled_ && cancelled_()) return absl::CancelledError("the evaluation was cancelled");
  return absl::OkStatus();
}

Values Interpreter::ValuesOf(const Expr& expr, const Points& points) const {
  const Dtype dtype = expr.dtype();
  return std::visit(
      absl::Overload{
          [&](const Expr::Integer& integer) {
            Values values{.dtype = dtype, .integers = std::vector(points.size(), integer.value)};
            values.Overflow();
            return values;
          },
          [&](const Expr::Real& real) {
            const Values one = Values::FromBytes(dtype, Values{dtype, {real.value}}.ToBytes());
            return Values{dtype, std::vector(points.size(), one.reals[0])};
          },
          [&](const Expr::IndexValue& value) {
            return Values{.dtype = dtype, .integers = points.ValuesOf(value.index)};
          },
          [&](const Expr::Read& read) { return Read(read, points); },
          [&](const Expr::Apply& apply) { return Operate(expr, apply.operands, points); },
          [&](const Expr::Call& call) { return Operate(expr, call.arguments, points); },
          [&](const Expr::Guarded& guarded) { return Choose(guarded, points); }},
      expr.node());
}

Values Interpreter::Read(const Expr::Read& read, const Points& points) const {
  const auto& [tensor, elements] = tensors_.at(read.tensor);
  std::vector<int64_t> offsets = points.OffsetsOf(read.subscripts, tensor.shape);
  // Choose evaluates both sides everywhere, and drops what is read from out of bounds.
  const auto size = static_cast<uint64_t>(tensor.elements());
  for (int64_t& offset : offsets) offset = static_cast<uint64_t>(offset) < size ? offset : 0;

  if (const auto* stage = std::get_if<Values>(&elements)) {
    return {tensor.dtype, Pick(stage->reals, offsets), Pick(stage->integers, offsets),
            Pick(stage->variances, offsets)};
  }
  Values values = Values::FromBytes(tensor.dtype, Gather(std::get<std::string_view>(elements),
                                                         InfoOf(tensor.dtype).size, offsets));
  AddRelativeError(input_error_, values);
  return values;
}

Values Interpreter::Choose(const Expr::Guarded& guarded, const Points& points) const {
  Values values = ValuesOf(guarded.inside, points);
  Values outside = ValuesOf(guarded.outside, points);
  if (!values.variances.empty() || !outside.variances.empty()) {
    values.variances.resize(points.size());
    outside.variances.resize(points.size());
  }
  for (const Index& condition : guarded.conditions) {
    const std::vector<int64_t> margins = points.ValuesOf(condition);
    for (size_t i = 0; i < margins.size(); ++i) {
      if (margins[i] >= 0) continue;
      if (!values.reals.empty()) values.reals[i] = outside.reals[i];
      if (!values.integers.empty()) values.integers[i] = outside.integers[i];
      if (!values.variances.empty()) values.variances[i] = outside.variances[i];
    }
  }
  return values;
}

Values Interpreter::Operate(const Expr& expr, std::span<const Expr> operands,
                            const Points& points) const {
  std::vector<Values> arguments;
  arguments.reserve(operands.size());
  for (const Expr& operand : operands) arguments.push_back(ValuesOf(operand, points));
  Values result = Compute(expr, arguments);
  PropagateErrors(expr, arguments, result);
  // An integer that becomes a float enters the rounded part of the computation, as an input does.
  if (!IsFloat(arguments.back().dtype)) AddRelativeError(input_error_, result);
  return result;
}

}  // namespace kdyno::reference
