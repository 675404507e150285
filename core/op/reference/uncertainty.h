// How far an honest kernel's values may be from ours. Errors are taken to be independent, so their
// squares add up. docs/ops.md has the rules.
#ifndef KDYNO_CORE_OP_REFERENCE_UNCERTAINTY_H_
#define KDYNO_CORE_OP_REFERENCE_UNCERTAINTY_H_

#include <cstdint>
#include <span>

#include "core/op/expr.h"
#include "core/op/reference/values.h"

namespace kdyno::reference {

// Makes floats uncertain by a further `fraction` of themselves. NaN and infinity are certain.
void AddRelativeError(double fraction, Values& values);

// Sets the variances of `result`, which Compute gave. It changes `operands`, and restores them.
void PropagateErrors(const Expr& expr, std::span<Values> operands, Values& result);

// Allows for adding up `terms` floats in any order. `sums` has the sums of their variances.
void AddSummingError(int64_t terms, Values& sums);

}  // namespace kdyno::reference

#endif  // KDYNO_CORE_OP_REFERENCE_UNCERTAINTY_H_
