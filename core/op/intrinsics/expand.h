// From a call of an intrinsic to the primitives that every code generator knows.
#ifndef KDYNO_CORE_OP_INTRINSICS_EXPAND_H_
#define KDYNO_CORE_OP_INTRINSICS_EXPAND_H_

#include <string_view>

#include "absl/status/statusor.h"
#include "core/op/expr.h"

namespace kdyno {

// The value of `call` by the lowering for `architecture`, such as "x86_64" or "aarch64", or else by
// the default one. Above the arguments, which it leaves as they are, it has only constants and
// primitives.
//
// It uses subtrees many times over, so evaluate each node once, by its address; Walk and Rewrite do
// not. A multiply may be fused with an add. No other rule of floating point may be relaxed.
absl::StatusOr<Expr> ExpandCall(const Expr::Call& call, std::string_view architecture);

}  // namespace kdyno

#endif  // KDYNO_CORE_OP_INTRINSICS_EXPAND_H_
