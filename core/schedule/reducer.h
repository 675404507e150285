// The arithmetic of a reduction.
#ifndef KDYNO_CORE_SCHEDULE_REDUCER_H_
#define KDYNO_CORE_SCHEDULE_REDUCER_H_

#include "core/op/computation.h"

namespace kdyno {

// Its result where there are no terms.
Expr IdentityOf(Reducer reducer, Dtype dtype);

Expr Reduce(Reducer reducer, const Expr& so_far, const Expr& term);

}  // namespace kdyno

#endif  // KDYNO_CORE_SCHEDULE_REDUCER_H_
