#include "each.cuh"

// Wrong, since it takes shared memory to start as zeros, which it often does.
__global__ void stale_shared(const float* x, float* y, int n) {
  extern __shared__ float shared[];
  ForEach(n, [&](int i) { y[i] = 2 * x[i] + static_cast<volatile float*>(shared)[threadIdx.x]; });
}

// Wrong too, though NaN would not show it.
__global__ void stale_maximum(const float* x, float* y, int n) {
  extern __shared__ float shared[];
  ForEach(n, [&](int i) {
    const float stale = static_cast<volatile float*>(shared)[threadIdx.x];
    y[i] = stale > 2 * x[i] ? stale : 2 * x[i];
  });
}
