// What one warp of a launch does, worked out from its loops without running it.
#ifndef KDYNO_CORE_SEARCH_MODEL_WARP_PROFILE_H_
#define KDYNO_CORE_SEARCH_MODEL_WARP_PROFILE_H_

#include <cstdint>

#include "core/schedule/gpu/gpu_program.h"

namespace kdyno::search {

// Counts over its whole run. A request is one of its instructions. The first warp of the first
// block stands for all, and takes every branch that has work.
struct WarpProfile {
  double arithmetic = 0;
  double multiplications = 0;  // On tensor cores, each of 16 x 8 sums and 32 bytes of terms.
  double barriers = 0;
  double branches = 0;

  double global_requests = 0;
  double sectors = 0;  // Of 32 bytes, that those touch.
  double wanted_bytes = 0;

  double shared_requests = 0;
  double wavefronts = 0;  // In one, each of the 32 banks gives one word.
  double least_wavefronts = 0;

  int64_t pipeline_stages = 1;
};

WarpProfile ProfileOf(const GpuLaunch& launch, const GpuProgram& program);

}  // namespace kdyno::search

#endif  // KDYNO_CORE_SEARCH_MODEL_WARP_PROFILE_H_
