// The same product by cuBLAS. The entry is a host function: it gets device pointers, and no launch.
#include <cublas_v2.h>

#ifndef N
#define N 1024
#endif

static cublasHandle_t handle;

// Runs once, untimed.
void kernel_prepare() { cublasCreate(&handle); }

void kernel(const float* a, const float* b, float* c) {
  const float one = 1;
  const float zero = 0;
  // cuBLAS is column-major, so it computes the transpose: c' = b' a'.
  cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, N, N, N, &one, b, N, a, N, &zero, c, N);
}
