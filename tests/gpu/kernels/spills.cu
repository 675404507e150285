#include "each.cuh"

// Keeps 96 values alive, where a block of 1,024 threads leaves each at most 64 registers.
__global__ void __launch_bounds__(1024, 1) spills(const volatile float* x, float* y, int n) {
  constexpr int kValues = 96;
  ForEach(n, [&](int i) {
    float values[kValues];
#pragma unroll
    for (int j = 0; j < kValues; j++) values[j] = x[i];
#pragma unroll
    for (int j = 0; j < kValues; j++) static_cast<volatile float*>(y)[i] = 2 * values[j];
  });
}
