#ifndef KDYNO_CORE_SCHEDULE_GPU_BARRIERS_H_
#define KDYNO_CORE_SCHEDULE_GPU_BARRIERS_H_

#include <set>
#include <string>

#include "core/schedule/program.h"

namespace kdyno::gpu {

// Puts a barrier between any two sections that touch one buffer, where either writes it. Threads'
// own buffers need none, and neither do those that are `safe`.
void InsertBarriers(Block& block, std::set<std::string> safe);

}  // namespace kdyno::gpu

#endif  // KDYNO_CORE_SCHEDULE_GPU_BARRIERS_H_
