// c = a b, all N by N. cuBLAS is column-major, so it is asked for b a.
#include <cublas_v2.h>

#include <cstdio>
#include <cstdlib>

static cublasHandle_t handle;

static void Check(cublasStatus_t status) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  std::fprintf(stderr, "cuBLAS: %s\n", cublasGetStatusString(status));
  std::abort();
}

extern "C" void kernel_prepare() { Check(cublasCreate(&handle)); }

extern "C" void kernel(const float* a, const float* b, float* c) {
  const float one = 1, zero = 0;
  Check(cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, N, N, N, &one, b, N, a, N, &zero, c, N));
}
