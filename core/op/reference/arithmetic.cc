#include "core/op/reference/arithmetic.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <string_view>

#include "absl/strings/str_cat.h"

namespace kdyno::reference {
namespace {

using Operands = std::span<const Values>;

template <typename T>
std::vector<T> Select(std::span<const int64_t> conditions, const std::vector<T>& chosen,
                      std::vector<T> otherwise) {
  for (size_t i = 0; i < chosen.size(); ++i)
    otherwise[i] = conditions[i] ? chosen[i] : otherwise[i];
  return otherwise;
}

template <typename Function>
Values OnReals(const Values& x, Function function) {
  Values result{x.dtype, x.reals};
  for (double& value : result.reals) value = function(value);
  return result;
}

// `function` gets doubles, or integers that are signed if the dtype is.
template <typename Result, typename Function>
std::vector<Result> Zip(Operands operands, Function function) {
  const Values &a = operands.front(), &b = operands.back();
  std::vector<Result> results(a.size());
  const auto zip = [&]<typename Wide>(Wide, const auto& left, const auto& right) {
    for (size_t i = 0; i < results.size(); ++i) {
      results[i] =
          static_cast<Result>(function(static_cast<Wide>(left[i]), static_cast<Wide>(right[i])));
    }
  };
  if (IsFloat(a.dtype)) {
    zip(double{}, a.reals, b.reals);
  } else if (InfoOf(a.dtype).kind == DtypeKind::kSigned) {
    zip(int64_t{}, a.integers, b.integers);
  } else {
    zip(uint64_t{}, a.integers, b.integers);
  }
  return results;
}

// For a result of the operands' dtype.
template <typename Function>
Values OnNumbers(Operands operands, Function function) {
  const Dtype dtype = operands[0].dtype;
  if (IsFloat(dtype)) return {.dtype = dtype, .reals = Zip<double>(operands, function)};
  return {.dtype = dtype, .integers = Zip<int64_t>(operands, function)};
}

// `function` gets unsigned integers, whose overflow is defined.
template <typename Function>
Values OnBits(Operands operands, Function function) {
  Values result{.dtype = operands[0].dtype, .integers = operands[0].integers};
  for (size_t i = 0; i < result.integers.size(); ++i) {
    result.integers[i] =
        static_cast<int64_t>(function(static_cast<uint64_t>(result.integers[i]),
                                      static_cast<uint64_t>(operands.back().integers[i])));
  }
  return result;
}

template <typename Function>
Values Arithmetic(Operands operands, Function function) {
  return IsFloat(operands[0].dtype) ? OnNumbers(operands, function) : OnBits(operands, function);
}

template <typename Function>
Values Compare(Operands operands, Function function) {
  return {.dtype = Dtype::kBool, .integers = Zip<int64_t>(operands, function)};
}

int64_t Truncate(Dtype dtype, double x) {
  const DtypeInfo& info = InfoOf(dtype);
  const uint64_t ones = UINT64_MAX >> (64 - 8 * info.size);
  if (std::isnan(x)) return 0;
  if (x > info.highest) return static_cast<int64_t>(info.lowest < 0 ? ones / 2 : ones);
  return x < 0 ? static_cast<int64_t>(std::max(x, info.lowest))
               : static_cast<int64_t>(static_cast<uint64_t>(x));
}

Values Convert(Dtype dtype, const Values& x) {
  if (IsFloat(dtype)) {
    Values result{dtype, x.ToReals()};
    // A cast to a wider dtype loses nothing.
    if (InfoOf(dtype).size > InfoOf(x.dtype).size) return result;
    return Values::FromBytes(dtype, result.ToBytes());
  }
  if (dtype == Dtype::kBool) return Compare({&x, 1}, [](auto value, auto) { return value != 0; });
  Values result{.dtype = dtype, .integers = x.integers};
  for (const double value : x.reals) result.integers.push_back(Truncate(dtype, value));
  return result;
}

Values Apply(Primitive primitive, Dtype dtype, Operands x) {
  const uint64_t shift_mask = 8 * InfoOf(dtype).size - 1;
  const bool is_signed = InfoOf(dtype).kind == DtypeKind::kSigned;
  switch (primitive) {
    case Primitive::kAdd:
      return Arithmetic(x, std::plus());
    case Primitive::kSub:
      return Arithmetic(x, std::minus());
    case Primitive::kMul:
      return Arithmetic(x, std::multiplies());
    case Primitive::kDiv:
      return OnNumbers(x, std::divides<double>());
    case Primitive::kSqrt:
      return OnReals(x[0], [](double a) { return std::sqrt(a); });
    case Primitive::kLess:
      return Compare(x, std::less());
    case Primitive::kLessEqual:
      return Compare(x, std::less_equal());
    case Primitive::kEqual:
      return Compare(x, std::equal_to());
    case Primitive::kAnd:
      return OnBits(x, std::bit_and());
    case Primitive::kOr:
      return OnBits(x, std::bit_or());
    case Primitive::kXor:
      return OnBits(x, std::bit_xor());
    case Primitive::kShiftLeft:
      return OnBits(x, [&](uint64_t a, uint64_t b) { return a << (b & shift_mask); });
    case Primitive::kShiftRight:
      return OnBits(x, [&](uint64_t a, uint64_t b) {
        b &= shift_mask;
        return is_signed ? static_cast<uint64_t>(static_cast<int64_t>(a) >> b) : a >> b;
      });
    case Primitive::kSelect:
      return {dtype, Select(x[0].integers, x[1].reals, x[2].reals),
              Select(x[0].integers, x[1].integers, x[2].integers)};
    case Primitive::kCast:
      return Convert(dtype, x[0]);
    case Primitive::kBitcast:
      return Values::FromBytes(dtype, x[0].ToBytes());
  }
  __builtin_unreachable();
}

template <double (*kFunction)(double)>
Values FromLibm(Operands x) {
  return OnReals(x[0], kFunction);
}

Values Abs(Operands x) {
  if (IsFloat(x[0].dtype)) return FromLibm<std::fabs>(x);
  const bool is_signed = InfoOf(x[0].dtype).kind == DtypeKind::kSigned;
  return OnBits(x, [&](uint64_t a, uint64_t) { return is_signed && a >> 63 ? -a : a; });
}

Values Max(Operands x) {
  return OnNumbers(x, [](auto a, auto b) { return a > b || std::isnan(a) ? a : b; });
}

Values Min(Operands x) {
  return OnNumbers(x, [](auto a, auto b) { return a < b || std::isnan(a) ? a : b; });
}

struct Intrinsic {
  std::string_view name;
  Values (*compute)(Operands);
};

constexpr Intrinsic kIntrinsics[] = {
    {"abs", Abs},
    {"erf", FromLibm<std::erf>},
    {"exp", FromLibm<std::exp>},
    {"log", FromLibm<std::log>},
    {"max", Max},
    {"min", Min},
    {"sqrt", FromLibm<std::sqrt>},
    {"tanh", FromLibm<std::tanh>},
};

const Intrinsic* FindIntrinsic(std::string_view name) {
  const Intrinsic* found = std::ranges::find(kIntrinsics, name, &Intrinsic::name);
  return found == std::end(kIntrinsics) ? nullptr : found;
}

}  // namespace

absl::Status RequireComputable(const Expr& expr) {
  absl::Status status;
  Walk(expr, [&](const Expr& node) {
    if (const auto* call = node.As<Expr::Call>(); call && !FindIntrinsic(call->op)) {
      status = absl::UnimplementedError(absl::StrCat("there is no reference for ", call->op));
    }
  });
  return status;
}

Values Compute(const Expr& expr, std::span<const Values> operands) {
  const auto* call = expr.As<Expr::Call>();
  Values result = call ? FindIntrinsic(call->op)->compute(operands)
                       : Apply(expr.As<Expr::Apply>()->primitive, expr.dtype(), operands);
  result.Overflow();
  return result;
}

}  // namespace kdyno::reference
