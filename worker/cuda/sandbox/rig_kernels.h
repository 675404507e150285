// The parameters of the kernels in rig_kernels.cu, which both sides compile.
#ifndef KDYNO_WORKER_CUDA_SANDBOX_RIG_KERNELS_H_
#define KDYNO_WORKER_CUDA_SANDBOX_RIG_KERNELS_H_

namespace kdyno {

// The device's compiler has no standard library.
using DeviceWord = unsigned long long;  // NOLINT(google-runtime-int)

// In host memory that the device can reach.
struct Gate {
  unsigned open;
  unsigned gave_up;
};

enum class Comparing : unsigned char { kNothing, kBits, kF16, kBf16, kF32, kF64 };

// The pointers are the device's.
struct Inspection {
  DeviceWord elements;
  DeviceWord count;
  DeviceWord element_size;
  DeviceWord front;  // The sizes of the red zones, in bytes.
  DeviceWord back;
  DeviceWord paint;  // Repeated to fill the word, as is the poison.
  DeviceWord input;  // What was staged, or null if it was the poison.
  DeviceWord poison;
  DeviceWord expected;
  DeviceWord tolerances;
  Comparing comparing;
};

// Starts as zeros.
struct InspectionResult {
  // The complement of the distance to the nearest changed byte of each red zone.
  DeviceWord front_damage;
  DeviceWord back_damage;
  DeviceWord unwritten;
  unsigned changed;
  unsigned wrong;
};

// NOLINTNEXTLINE(modernize-avoid-c-arrays): the build generates it.
extern const char kRigPtx[];

}  // namespace kdyno

#endif  // KDYNO_WORKER_CUDA_SANDBOX_RIG_KERNELS_H_
