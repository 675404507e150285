// How an intrinsic is registered. It is an Op with no `define`, and a Lowering as an attribute.
#ifndef KDYNO_CORE_OP_INTRINSICS_LOWERING_H_
#define KDYNO_CORE_OP_INTRINSICS_LOWERING_H_

#include <span>

#include "core/op/expr.h"
#include "core/op/op.h"

namespace kdyno {

// From arguments that fit the op's type, to primitives alone. It has no branch, so that it
// vectorises, and keeps the op's stated error whether or not multiplies are fused with adds.
using Lowering = Expr (*)(std::span<const Expr> arguments);

// One under "lowering.ARCHITECTURE" is preferred there.
inline constexpr OpAttrKey<Lowering> kLowering{"lowering"};

}  // namespace kdyno

#endif  // KDYNO_CORE_OP_INTRINSICS_LOWERING_H_
