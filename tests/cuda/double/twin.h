// Lets the host's compiler build a .cu file, so that the driver's double can run its kernels.
// Threads run one after another, so there is no __syncthreads.
#ifndef KDYNO_TESTS_CUDA_DOUBLE_TWIN_H_
#define KDYNO_TESTS_CUDA_DOUBLE_TWIN_H_

#include <math.h>
#include <time.h>

#include "tests/cuda/double/twin_thread.h"

// NOLINTBEGIN: the names are CUDA's.
#define __global__
#define __device__
#define __host__
#define __shared__
#define __forceinline__ inline
#define __launch_bounds__(...)

extern "C" {
TwinThread twin_thread;
}

#define threadIdx twin_thread.thread
#define blockIdx twin_thread.block
#define blockDim twin_thread.block_size
#define gridDim twin_thread.grid_size

inline void __trap() { __builtin_debugtrap(); }
inline void __nanosleep(unsigned nanoseconds) { twin_thread.slept_ns += nanoseconds; }

template <typename T>
T atomicAdd(T* sum, T value) {
  return (*sum += value) - value;
}

inline unsigned __nvvm_read_ptx_sreg_tid_x() { return threadIdx.x; }
inline unsigned __nvvm_read_ptx_sreg_ntid_x() { return blockDim.x; }
inline unsigned __nvvm_read_ptx_sreg_ctaid_x() { return blockIdx.x; }
inline unsigned __nvvm_read_ptx_sreg_nctaid_x() { return gridDim.x; }

inline unsigned long long __nvvm_read_ptx_sreg_globaltimer() {
  timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1'000'000'000ULL + now.tv_nsec;
}
// NOLINTEND

#endif  // KDYNO_TESTS_CUDA_DOUBLE_TWIN_H_
