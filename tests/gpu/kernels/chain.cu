#include "each.cuh"

#ifndef ROUNDS
#define ROUNDS 1
#endif

// Computes nothing of use, in a time that grows by one multiply-add with each of its ROUNDS.
__global__ void chain(const float* x, float* y, int n) {
  ForEach(n, [&](int i) {
    float value = x[i];
#pragma unroll 16
    for (int round = 0; round < ROUNDS; round++) value = value * 0.999f + 0.5f;
    y[i] = value;
  });
}
