// The reference for c = SCALE a b, all N by N.
#ifndef INPUT
#define INPUT float
#endif
#ifndef SCALE
#define SCALE 1
#endif

void kernel(const INPUT* a, const INPUT* b, float* c) {
  for (int i = 0; i < N; i++) {
    for (int j = 0; j < N; j++) {
      double sum = 0;
      for (int k = 0; k < N; k++) sum += (double)a[i * N + k] * (double)b[k * N + j];
      c[i * N + j] = (float)(SCALE * sum);
    }
  }
}
