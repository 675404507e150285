#include "each.cuh"

__global__ void twice(const float* x, float* y, int n) { Twice(x, y, n); }
