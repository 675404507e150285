#include "each.cuh"

// Passes each value through the end of 64 KiB of dynamic shared memory.
__global__ void large_shared(const float* x, float* y, int n) {
  extern __shared__ float shared[];
  volatile float* slot = &shared[(64 << 10) / sizeof(float) - 1 - threadIdx.x];
  ForEach(n, [&](int i) {
    *slot = x[i];
    y[i] = 2 * *slot;
  });
}
