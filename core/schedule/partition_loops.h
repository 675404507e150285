#ifndef KDYNO_CORE_SCHEDULE_PARTITION_LOOPS_H_
#define KDYNO_CORE_SCHEDULE_PARTITION_LOOPS_H_

#include "core/schedule/program.h"

namespace kdyno {

// Turns the If that a loop's body consists of into the loop's bounds, or into two loops:
//
//   for i in 0..4:                  for i in 0..3: A
//     if i * 6 < 15: A       =>     B, with i = 3
//     else: B
Block PartitionLoops(const Block& block);

}  // namespace kdyno

#endif  // KDYNO_CORE_SCHEDULE_PARTITION_LOOPS_H_
