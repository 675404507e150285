// An int8 matmul as anyone would write it, with its inner loop along the rows of b and c.
#include <stdint.h>

enum { M = 64, N = 256, K = 256 };

void kernel(const int8_t* restrict a, const int8_t* restrict b, int32_t* restrict c) {
  for (int i = 0; i < M; i++) {
    for (int j = 0; j < N; j++) c[i * N + j] = 0;
    for (int k = 0; k < K; k++) {
      for (int j = 0; j < N; j++) c[i * N + j] += a[i * K + k] * b[k * N + j];
    }
  }
}
