#ifndef KDYNO_CORE_SCHEDULE_GPU_VECTORS_H_
#define KDYNO_CORE_SCHEDULE_GPU_VECTORS_H_

#include "core/schedule/program.h"

namespace kdyno::gpu {

// Takes conditions out of the innermost unrolled and vectorized loops, and leaves both unrolled. A
// GPU's only vectors are wide loads and stores, which the code generator makes of neighbours with
// no branch between them.
//
// A condition on which all iterations agree moves outside. Where an edge may cut the loop, it gets
// a version with no test for when it is whole.
Block HoistConditions(const Block& block);

}  // namespace kdyno::gpu

#endif  // KDYNO_CORE_SCHEDULE_GPU_VECTORS_H_
