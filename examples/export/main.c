// Calls the kernel of `kdyno emit matmul:m=64,n=64,k=64 --export out`, and checks it.
#include <stdio.h>

#include "kernel.h"

enum { N = 64 };

static _Alignas(KERNEL_ALIGNMENT) float a[N * N], b[N * N], c[N * N];

int main(void) {
  for (int i = 0; i < N * N; ++i) {
    a[i] = i % 7 - 3;
    b[i] = i % 5 - 2;
  }
  kernel(a, b, c);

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
