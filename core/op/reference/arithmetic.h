#ifndef KDYNO_CORE_OP_REFERENCE_ARITHMETIC_H_
#define KDYNO_CORE_OP_REFERENCE_ARITHMETIC_H_

#include <span>

#include "absl/status/status.h"
#include "core/op/expr.h"
#include "core/op/reference/values.h"

namespace kdyno::reference {

// Unimplemented if `expr` calls an intrinsic that Compute does not know.
absl::Status RequireComputable(const Expr& expr);

// The values of an Apply or a Call, from those of its operands. It ignores variances.
Values Compute(const Expr& expr, std::span<const Values> operands);

}  // namespace kdyno::reference

#endif  // KDYNO_CORE_OP_REFERENCE_ARITHMETIC_H_
