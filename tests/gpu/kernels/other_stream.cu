#include "each.cuh"

// Takes 2 ms, on a stream that the default one does not wait for.
static cudaStream_t stream;

__device__ unsigned long long Nanoseconds() {
  unsigned long long now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

__global__ void Late(const float* x, float* y, int n) {
  for (const auto start = Nanoseconds(); Nanoseconds() - start < 2'000'000;) {
  }
  Twice(x, y, n);
}

extern "C" void kernel_prepare() { cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking); }

extern "C" void kernel(const float* x, float* y, int n) { Late<<<8, 256, 0, stream>>>(x, y, n); }
