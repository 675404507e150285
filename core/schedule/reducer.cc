#include "core/schedule/reducer.h"

#include <limits>

namespace kdyno {

Expr IdentityOf(Reducer reducer, Dtype dtype) {
  if (reducer == Reducer::kSum) return Constant(dtype, 0);
  const bool lowest = reducer == Reducer::kMax;
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (IsFloat(dtype)) return Constant(dtype, lowest ? -kInfinity : kInfinity);
  if (lowest) return Constant(dtype, InfoOf(dtype).lowest);
  // A double cannot hold the largest 64-bit integers.
  const size_t bits = InfoOf(dtype).size * 8 - (InfoOf(dtype).kind == DtypeKind::kSigned);
  return {dtype, Expr::Integer{static_cast<int64_t>(~uint64_t{0} >> (64 - bits))}};
}

Expr Reduce(Reducer reducer, const Expr& so_far, const Expr& term) {
  if (reducer == Reducer::kSum) return so_far + term;
  return {term.dtype(), Expr::Call{reducer == Reducer::kMax ? "max" : "min", {so_far, term}}};
}

}  // namespace kdyno
