#include "each.cuh"

__global__ void Run(const float* x, float* y, int n) { Twice(x, y, n); }

// Its output is right, but no GPU takes its second launch.
void kernel(const float* x, float* y, int n) {
  Run<<<8, 256>>>(x, y, n);
  Run<<<1, 2048>>>(x, y, n);
}
