// Launches the kernel of `kdyno emit matmul:m=64,n=64,k=64 --target cuda --export out`, and checks
// it. Give it the path of kernel.ptx.
#include <stdio.h>
#include <stdlib.h>

#include "kernel.h"

enum { N = 64 };

static float a[N * N], b[N * N], c[N * N];

static void Check(CUresult result) {
  if (result == CUDA_SUCCESS) return;
  const char* name = "an unknown error";
  cuGetErrorName(result, &name);
  fprintf(stderr, "CUDA's driver says %s\n", name);
  exit(2);
}

static CUdeviceptr Allocate(size_t bytes) {
  CUdeviceptr memory = 0;
  if (bytes > 0) Check(cuMemAlloc(&memory, bytes));
  return memory;
}

int main(int argc, char** argv) {
  CUdevice device;
  CUcontext context;
  Check(cuInit(0));
  Check(cuDeviceGet(&device, 0));
  Check(cuDevicePrimaryCtxRetain(&context, device));
  Check(cuCtxSetCurrent(context));

  CUmodule module;
  kernel_handle kernel;
  Check(cuModuleLoad(&module, argc > 1 ? argv[1] : "kernel.ptx"));
  Check(kernel_init(&kernel, module));

  for (int i = 0; i < N * N; ++i) {
    a[i] = i % 7 - 3;
    b[i] = i % 5 - 2;
  }
  const CUdeviceptr gpu_a = Allocate(sizeof a);
  const CUdeviceptr gpu_b = Allocate(sizeof b);
  const CUdeviceptr gpu_c = Allocate(sizeof c);
  Check(cuMemcpyHtoD(gpu_a, a, sizeof a));
  Check(cuMemcpyHtoD(gpu_b, b, sizeof b));
  Check(kernel_launch(&kernel, /*stream=*/NULL, gpu_a, gpu_b, gpu_c,
                      Allocate(KERNEL_WORKSPACE_BYTES)));
  Check(cuMemcpyDtoH(c, gpu_c, sizeof c));

  int wrong = 0;
  for (int i = 0; i < N; ++i) {
    for (int j = 0; j < N; ++j) {
      float sum = 0;
      for (int k = 0; k < N; ++k) sum += a[i * N + k] * b[k * N + j];
      wrong += c[i * N + j] != sum;
    }
  }
  printf("%d of %d values are wrong\n", wrong, N * N);
  return wrong != 0;
}
