// What the parts of the driver's double share. Each function checks the rules that NVIDIA documents
// for it, and names a broken one on standard error.
#ifndef KDYNO_TESTS_CUDA_DOUBLE_STATE_H_
#define KDYNO_TESTS_CUDA_DOUBLE_STATE_H_

#include <cuda.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <string>

#include "tests/cuda/double/simulation.h"

#define REQUIRE(condition, error)                                                  \
  if (!(condition)) {                                                              \
    std::fprintf(stderr, "driver double: %s requires %s\n", __func__, #condition); \
    return CUDA_ERROR_##error;                                                     \
  }

#define REQUIRE_CONTEXT()                                      \
  REQUIRE(driver_double::has_current_context, INVALID_CONTEXT) \
  if (driver_double::gpu.fault() != CUDA_SUCCESS) return driver_double::gpu.fault();

namespace driver_double {

// An H100, but for its memory and its cache.
inline constexpr int kArchitecture = 90;
inline constexpr int kPlainSharedBytes = 48 << 10;
inline constexpr size_t kMemoryBytes = size_t{8} << 30;

inline Simulation gpu;
inline thread_local bool has_current_context = false;

inline int Setting(const char* name, int otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr ? static_cast<int>(std::strtol(value, nullptr, 10)) : otherwise;
}

// A number that a test changes while the worker runs, through a file in the double's folder.
inline int Steering(const char* name) {
  int value = 0;
  std::ifstream(std::string(std::getenv("CUDA_DOUBLE_FOLDER")) + "/" + name) >> value;
  return value;
}

inline int DriverVersion() { return Setting("CUDA_DOUBLE_VERSION", 13000); }

}  // namespace driver_double

#endif  // KDYNO_TESTS_CUDA_DOUBLE_STATE_H_
