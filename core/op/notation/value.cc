#include "core/op/notation/value.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "absl/strings/str_cat.h"
#include "core/base/status_macros.h"

namespace kdyno::notation {
namespace {

Dtype WithoutHalf(Dtype dtype) { return IsHalf(dtype) ? Dtype::kF32 : dtype; }

bool HoldsExactly(Dtype dtype, double number) {
  uint64_t element = 0;
  double stored = 0;
  EncodeElements(dtype, {&number, 1}, &element);
  DecodeElements(dtype, &element, {&stored, 1});
  return stored == number;
}

// Whether `dtype` holds every value of an expression of numbers and indices.
bool Fits(const Expr& expr, Dtype dtype) {
  const auto holds = [&](auto number) { return HoldsExactly(dtype, static_cast<double>(number)); };
  if (const auto* integer = expr.As<Expr::Integer>()) return holds(integer->value);
  if (const auto* real = expr.As<Expr::Real>()) return holds(real->value);
  if (const auto* value = expr.As<Expr::IndexValue>()) {
    return !IsFloat(dtype) && holds(value->index.min()) && holds(value->index.max());
  }
  if (const auto* guarded = expr.As<Expr::Guarded>()) {
    return Fits(guarded->inside, dtype) && Fits(guarded->outside, dtype);
  }
  const Expr::Apply* select = AsApply(Primitive::kSelect, expr);
  return select && Fits(select->operands[1], dtype) && Fits(select->operands[2], dtype);
}

// Gives a dtype to an expression of numbers and indices, at its leaves.
Expr Retype(const Expr& expr, Dtype dtype) {
  if (const auto* integer = expr.As<Expr::Integer>();
      integer && (IsFloat(dtype) || Fits(expr, dtype))) {
    return Constant(dtype, static_cast<double>(integer->value));
  }
  if (const auto* real = expr.As<Expr::Real>(); real && IsFloat(dtype)) {
    return Constant(dtype, real->value);
  }
  if (const auto* guarded = expr.As<Expr::Guarded>()) {
    return Guard(guarded->conditions, Retype(guarded->inside, dtype),
                 Retype(guarded->outside, dtype));
  }
  if (const Expr::Apply* select = AsApply(Primitive::kSelect, expr)) {
    return Apply(Primitive::kSelect, {select->operands[0], Retype(select->operands[1], dtype),
                                      Retype(select->operands[2], dtype)});
  }
  return Cast(dtype, expr);
}

// The dtype for values of both.
absl::StatusOr<Dtype> Join(Dtype a, Dtype b) {
  if (a == b || b == Dtype::kBool) return a;
  if (a == Dtype::kBool) return b;
  if (IsFloat(a) != IsFloat(b)) return IsFloat(a) ? a : b;
  if (InfoOf(a).size < InfoOf(b).size) std::swap(a, b);
  if (IsFloat(a)) return WithoutHalf(a);
  for (const Dtype wide : {a, Dtype::kI32, Dtype::kI64}) {
    const auto holds = [&](Dtype narrow) {
      return InfoOf(wide).lowest <= InfoOf(narrow).lowest &&
             InfoOf(wide).highest >= InfoOf(narrow).highest;
    };
    if (holds(a) && holds(b)) return wide;
  }
  return absl::InvalidArgumentError(
      absl::StrCat("no dtype holds both ", InfoOf(a).name, " and ", InfoOf(b).name, ": cast one"));
}

absl::StatusOr<Dtype> CommonDtype(const Value& a, const Value& b) {
  if (!a.dtype && b.dtype) return CommonDtype(b, a);
  if (a.dtype && !b.dtype &&
      (IsFloat(*a.dtype) || (!IsFloat(b.expr.dtype()) && Fits(b.expr, *a.dtype)))) {
    return *a.dtype;
  }
  return Join(DtypeOf(a), DtypeOf(b));
}

absl::StatusOr<Value> Fold(char sign, double a, double b, Dtype dtype) {
  const double result = sign == '+' ? a + b : sign == '-' ? a - b : sign == '*' ? a * b : a / b;
  if (sign == '/' && b == 0) return absl::InvalidArgumentError("this divides by zero");
  if (std::isnan(result)) return absl::InvalidArgumentError("this is not a number");
  if (IsFloat(dtype) || sign == '/') return Number(result);
  if (std::abs(result) >= 0x1p53) return absl::InvalidArgumentError("this number is too large");
  return Number(static_cast<int64_t>(result));
}

absl::StatusOr<Value> Bitwise(std::string_view sign, const Value& a, const Value& b, Dtype dtype) {
  if (IsFloat(dtype))
    return absl::InvalidArgumentError(absl::StrCat("'", sign, "' takes integers"));
  if (sign == "&")
    return Value{Apply(Primitive::kAnd, {Convert(a, dtype), Convert(b, dtype)}), dtype};
  dtype = Widened(dtype);
  const int last = 8 * static_cast<int>(InfoOf(dtype).size) - 1;
  if (const std::optional<double> bits = AsNumber(b); !bits || *bits < 0 || *bits > last) {
    return absl::InvalidArgumentError(absl::StrCat("shift by a constant from 0 to ", last));
  }
  const Primitive shift = sign == "<<" ? Primitive::kShiftLeft : Primitive::kShiftRight;
  return Value{Apply(shift, {Convert(a, dtype), Convert(b, dtype)}), dtype};
}

}  // namespace

Value Number(int64_t integer) { return {Expr(Dtype::kI64, Expr::Integer{integer})}; }

Value Number(double real) { return {Constant(Dtype::kF64, real)}; }

std::optional<double> AsNumber(const Value& value) {
  if (value.dtype) return std::nullopt;
  if (const auto* integer = value.expr.As<Expr::Integer>()) return integer->value;
  if (const auto* real = value.expr.As<Expr::Real>()) return real->value;
  return std::nullopt;
}

Dtype DtypeOf(const Value& value) {
  if (value.dtype) return *value.dtype;
  if (IsFloat(value.expr.dtype())) return Dtype::kF32;
  return Fits(value.expr, Dtype::kI32) ? Dtype::kI32 : Dtype::kI64;
}

Dtype Widened(Dtype dtype) {
  if (InfoOf(dtype).size >= 4) return dtype;
  return IsFloat(dtype) ? Dtype::kF32 : Dtype::kI32;
}

Expr Convert(const Value& value, Dtype dtype) {
  if (dtype == Dtype::kBool && value.expr.dtype() != dtype) {
    const Expr wide = Convert(value, WithoutHalf(DtypeOf(value)));
    return Not(Apply(Primitive::kEqual, {wide, Constant(wide.dtype(), 0)}));
  }
  if (value.dtype) return Cast(dtype, value.expr);
  if (IsHalf(dtype) && !Fits(value.expr, dtype))
    return Cast(dtype, Retype(value.expr, Dtype::kF32));
  return Retype(value.expr, dtype);
}

absl::StatusOr<Value> Arithmetic(std::string_view sign, const Value& a, const Value& b) {
  KDYNO_ASSIGN_OR_RETURN(Dtype dtype, CommonDtype(a, b));
  if (sign == "&" || sign == "<<" || sign == ">>") return Bitwise(sign, a, b, dtype);
  const std::optional<double> x = AsNumber(a);
  const std::optional<double> y = AsNumber(b);
  if (x && y) return Fold(sign[0], *x, *y, dtype);

  const bool of_indices = !a.dtype && !b.dtype && !IsFloat(dtype);
  if (of_indices) dtype = sign == "/" ? Dtype::kF32 : Dtype::kI64;
  if (sign == "/" && !IsFloat(dtype)) {
    return absl::InvalidArgumentError(
        "'/' takes floats: cast first, as in f32(x) / 2, or use '>>'");
  }
  const Primitive primitive = sign == "+"   ? Primitive::kAdd
                              : sign == "-" ? Primitive::kSub
                              : sign == "*" ? Primitive::kMul
                                            : Primitive::kDiv;
  const Dtype wide = Widened(dtype);
  const Expr result = Apply(primitive, {Convert(a, wide), Convert(b, wide)});
  if (of_indices && !IsFloat(dtype)) return Value{result};
  return Value{result, IsHalf(dtype) ? dtype : wide};
}

absl::StatusOr<Value> Compare(std::string_view sign, const Value& a, const Value& b) {
  KDYNO_ASSIGN_OR_RETURN(Dtype dtype, CommonDtype(a, b));
  if (IsHalf(dtype) || dtype == Dtype::kBool) dtype = Widened(dtype);
  std::vector<Expr> operands = {Convert(a, dtype), Convert(b, dtype)};
  if (sign[0] == '>') std::swap(operands[0], operands[1]);
  const Primitive primitive = sign == "==" || sign == "!=" ? Primitive::kEqual
                              : sign.size() == 1           ? Primitive::kLess
                                                           : Primitive::kLessEqual;
  const Expr result = Apply(primitive, std::move(operands));
  return Value{sign == "!=" ? Not(result) : result, Dtype::kBool};
}

absl::StatusOr<Value> CallIntrinsic(const Op& op, std::span<const Value> arguments) {
  // So that a scale such as 1 / sqrt(d) stays a number, of no dtype.
  if (op.name == "sqrt" && arguments.size() == 1) {
    const std::optional<double> number = AsNumber(arguments[0]);
    if (number && *number >= 0) return Number(std::sqrt(*number));
  }
  Dtype dtype = arguments.empty() ? Dtype::kF32 : DtypeOf(arguments[0]);
  for (size_t i = 1; i < arguments.size(); ++i) {
    const Value so_far = i == 1 ? arguments[0] : Value{arguments[0].expr, dtype};
    KDYNO_ASSIGN_OR_RETURN(dtype, CommonDtype(so_far, arguments[i]));
  }
  const auto infer = [&] {
    return InferType(op, std::vector(arguments.size(), TensorType{.dtype = WithoutHalf(dtype)}));
  };
  if (std::ranges::none_of(arguments, [](const Value& value) { return value.dtype.has_value(); }) &&
      !infer().ok()) {
    dtype = Dtype::kF32;
  }
  KDYNO_ASSIGN_OR_RETURN(const TensorType result, infer());
  Expr::Call call{.op = op.name};
  for (const Value& argument : arguments) {
    call.arguments.push_back(Convert(argument, WithoutHalf(dtype)));
  }
  return Value{Expr(result.dtype, std::move(call)),
               result.dtype == WithoutHalf(dtype) ? dtype : result.dtype};
}

absl::StatusOr<std::pair<Value, Value>> Unify(const Value& a, const Value& b) {
  KDYNO_ASSIGN_OR_RETURN(const Dtype dtype, CommonDtype(a, b));
  if (!a.dtype && !b.dtype) {
    const Dtype wide = IsFloat(dtype) ? Dtype::kF64 : Dtype::kI64;
    return std::pair(Value{Convert(a, wide)}, Value{Convert(b, wide)});
  }
  // Padding only moves halves, so they stay halves.
  const auto is_exact = [&](const Value& side) {
    return side.dtype ? side.expr.dtype() == dtype : Fits(side.expr, dtype);
  };
  const Dtype held = is_exact(a) && is_exact(b) ? dtype : WithoutHalf(dtype);
  return std::pair(Value{Convert(a, held), dtype}, Value{Convert(b, held), dtype});
}

Expr Not(const Expr& condition) {
  return Apply(Primitive::kXor, {condition, Constant(Dtype::kBool, 1)});
}

}  // namespace kdyno::notation
