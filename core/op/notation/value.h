// The notation's rules for dtypes. Errors here have no place yet.
#ifndef KDYNO_CORE_OP_NOTATION_VALUE_H_
#define KDYNO_CORE_OP_NOTATION_VALUE_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "core/base/dtype.h"
#include "core/op/expr.h"
#include "core/op/op.h"

namespace kdyno::notation {

struct Value {
  Expr expr;
  // The dtype that it has for the user. What is worked out from f16 is f16 here, and f32 in `expr`.
  // Numbers and indices have none: they take that of what they meet, and till then are i64 or f64.
  std::optional<Dtype> dtype = std::nullopt;
};

Value Number(int64_t integer);
Value Number(double real);

// Empty unless it is a plain number.
std::optional<double> AsNumber(const Value& value);

// The dtype that it takes on its own.
Dtype DtypeOf(const Value& value);

// What sums and products of a dtype are worked out in: at least i32 or f32.
Dtype Widened(Dtype dtype);

Expr Convert(const Value& value, Dtype dtype);

// For + - * / & << and >>.
absl::StatusOr<Value> Arithmetic(std::string_view sign, const Value& a, const Value& b);

absl::StatusOr<Value> Compare(std::string_view sign, const Value& a, const Value& b);

absl::StatusOr<Value> CallIntrinsic(const Op& op, std::span<const Value> arguments);

// The two sides of a conditional, in one dtype.
absl::StatusOr<std::pair<Value, Value>> Unify(const Value& a, const Value& b);

Expr Not(const Expr& condition);

}  // namespace kdyno::notation

#endif  // KDYNO_CORE_OP_NOTATION_VALUE_H_
