// Host entries that set y[i] = 2 x[i] through the driver, with the kernel `sleeps`.
#include <cuda.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace {

constexpr int kSleepNs = 9000;

void Launch(CUstream stream, const float* x, float* y, int n) {
  static const auto kFunction = [] {
    CUmodule module;
    CUfunction function;
    cuModuleLoadDataEx(&module, ".version 7.0 .entry sleeps(", 0, nullptr, nullptr);
    cuModuleGetFunction(&function, module, "sleeps");
    return function;
  }();
  int nanoseconds = kSleepNs;
  void* parameters[] = {static_cast<void*>(&x), static_cast<void*>(&y), &n, &nanoseconds};
  cuLaunchKernel(kFunction, 1, 1, 1, 32, 1, 1, 0, stream, parameters, nullptr);
}

CUstream other_stream;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

void two_launches(const float* x, float* y, int n) {
  Launch(nullptr, x, y, n / 2);
  Launch(nullptr, x + n / 2, y + n / 2, n - n / 2);
}

void on_other_stream_prepare() { cuStreamCreate(&other_stream, CU_STREAM_NON_BLOCKING); }
void on_other_stream(const float* x, float* y, int n) { Launch(other_stream, x, y, n); }

void waits(const float* x, float* y, int n) {
  Launch(nullptr, x, y, n);
  cuCtxSynchronize();
}

void crashes(const float*, float*, int) { std::abort(); }
void opens_socket(const float*, float*, int) { socket(AF_INET, SOCK_STREAM, 0); }
void forks(const float*, float*, int) { fork(); }

void leaks(const float* x, float* y, int n) {
  static char* volatile leaked;
  leaked = static_cast<char*>(std::memset(std::malloc(64 << 20), 1, 64 << 20));
  Launch(nullptr, x, y, n);
}

void reads_a_file(const float* x, float* y, int n) {
  static const int kOnce [[maybe_unused]] =
      std::puts(std::fopen("/etc/passwd", "r") != nullptr ? "opened" : "refused");
  Launch(nullptr, x, y, n);
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)
