#include "each.cuh"

__global__ void Copy(const float* x, float* y, int n) {
  ForEach(n, [&](int i) { y[i] = x[i]; });
}

__global__ void Add(const float* x, float* y, int n) {
  ForEach(n, [&](int i) { y[i] += x[i]; });
}

void kernel(const float* x, float* y, int n) {
  Copy<<<256, 256>>>(x, y, n);
  Add<<<256, 256>>>(x, y, n);
}
