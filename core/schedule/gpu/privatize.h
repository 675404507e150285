#ifndef KDYNO_CORE_SCHEDULE_GPU_PRIVATIZE_H_
#define KDYNO_CORE_SCHEDULE_GPU_PRIVATIZE_H_

#include "core/schedule/program.h"

namespace kdyno::gpu {

// Where no two threads touch the same element of a shared buffer, gives each thread a buffer of
// just its own elements, which can live in registers. So a tile's sums need no primitive to put
// them there, and a schedule that does share them is merely slow.
void Privatize(Block& block, const Var& thread);

}  // namespace kdyno::gpu

#endif  // KDYNO_CORE_SCHEDULE_GPU_PRIVATIZE_H_
