// A 3x3 convolution with a padding of 1, in plain C for clang to vectorise. The inner loop runs
// along the output's channels. With DEPTHWISE, each channel is convolved alone.
//
// FORM chooses among the ways to write it, of which the benchmark takes the cheapest:
//   0  skips the taps beyond the edges, and adds into the output
//   1  reads a padded copy, and adds into the output
//   2  reads a padded copy, and sums each pixel's nine taps before it stores
#include <stdint.h>
#include <string.h>

enum { kInputs = DEPTHWISE ? 1 : C };

static int8_t padded[H + 2][W + 2][C] __attribute__((aligned(128)));

static inline int32_t Product(const int8_t* pixel, const int8_t* weight, int tap, int ci, int co) {
  return pixel[DEPTHWISE ? co : ci] * weight[(tap * kInputs + ci) * C + co];
}

static inline void AddTapByTap(const int8_t* restrict x, const int8_t* restrict weight,
                               int32_t* restrict sums, int h, int w) {
  for (int co = 0; co < C; co++) sums[co] = 0;
  for (int kh = 0; kh < 3; kh++) {
    for (int kw = 0; kw < 3; kw++) {
      const int row = h + kh - 1;
      const int column = w + kw - 1;
      if (FORM == 0 && (row < 0 || row >= H || column < 0 || column >= W)) continue;
      const int8_t* pixel = FORM == 0 ? &x[(row * W + column) * C] : padded[h + kh][w + kw];
      for (int ci = 0; ci < kInputs; ci++) {
        for (int co = 0; co < C; co++) sums[co] += Product(pixel, weight, kh * 3 + kw, ci, co);
      }
    }
  }
}

static inline void AddAllTaps(const int8_t* restrict weight, int32_t* restrict sums, int h, int w) {
  for (int ci = 0; ci < kInputs; ci++) {
    for (int co = 0; co < C; co++) {
      int32_t sum = ci == 0 ? 0 : sums[co];
#pragma unroll
      for (int tap = 0; tap < 9; tap++) {
        sum += Product(padded[h + tap / 3][w + tap % 3], weight, tap, ci, co);
      }
      sums[co] = sum;
    }
  }
}

void kernel(const int8_t* restrict x, const int8_t* restrict weight, int32_t* restrict y) {
  x = __builtin_assume_aligned(x, 128);
  weight = __builtin_assume_aligned(weight, 128);
  y = __builtin_assume_aligned(y, 128);
  for (int h = 0; h < H && FORM > 0; h++) memcpy(padded[h + 1][1], &x[h * W * C], W * C);
  for (int h = 0; h < H; h++) {
    for (int w = 0; w < W; w++) {
      int32_t* sums = &y[(h * W + w) * C];
      FORM == 2 ? AddAllTaps(weight, sums, h, w) : AddTapByTap(x, weight, sums, h, w);
    }
  }
}
