// What schedules need to know of an NVIDIA GPU.
#ifndef KDYNO_CORE_SCHEDULE_GPU_GPU_H_
#define KDYNO_CORE_SCHEDULE_GPU_GPU_H_

#include <cstdint>

namespace kdyno {

struct Gpu {
  bool HasAsyncCopies() const { return capability >= 80; }

  int capability;  // 80 for sm_80.

  // What one block may have.
  int64_t threads;
  int64_t shared_bytes;
  int64_t registers;

  // These are typical of its generation, and only guide the search.
  int64_t multiprocessors;
  int64_t threads_per_multiprocessor;
  int64_t shared_bytes_per_multiprocessor;
};

}  // namespace kdyno

#endif  // KDYNO_CORE_SCHEDULE_GPU_GPU_H_
