#include <cstdlib>
#include <cstring>

// Bounded, so that a worker that fails to stop it does not take the machine down.
void kernel(const float* x, float* y, int n) {
  static void* volatile kept;
  for (int i = 0; i < 6 << 10; i++) kept = std::memset(std::malloc(1 << 20), 1, 1 << 20);
}
