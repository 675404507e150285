// Unless they say otherwise, the kernels here should compute y[i] = 2 x[i] for i below n.
#pragma once

template <typename Body>
__device__ void ForEach(int n, Body body) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) body(i);
}

inline __device__ void Twice(const float* x, float* y, int n) {
  ForEach(n, [&](int i) { y[i] = 2 * x[i]; });
}
