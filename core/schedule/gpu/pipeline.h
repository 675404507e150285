#ifndef KDYNO_CORE_SCHEDULE_GPU_PIPELINE_H_
#define KDYNO_CORE_SCHEDULE_GPU_PIPELINE_H_

#include <set>
#include <string>

#include "core/schedule/gpu/fetch.h"
#include "core/schedule/gpu/gpu.h"
#include "core/schedule/program.h"

namespace kdyno::gpu {

// In each loop with n pipeline stages, fetches n - 1 iterations ahead into n copies of a buffer:
//
//                                        allocate shared tile[n, ...]
//   for k:                               fetch the first n - 1
//     allocate shared tile      =>       for k:
//     fetch k                              wait for fetch k, then for all threads
//     use it                               start to fetch k + n - 1, into the copy that k - 1 used
//                                          use copy k % n
//
// A fetch reads nothing but `constants`, which the launch does not change. Returns those buffers,
// which need no further barriers.
std::set<std::string> Pipeline(Block& block, const Buffers& constants, const Gpu& gpu);

}  // namespace kdyno::gpu

#endif  // KDYNO_CORE_SCHEDULE_GPU_PIPELINE_H_
