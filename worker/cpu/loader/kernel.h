#ifndef KDYNO_WORKER_CPU_LOADER_KERNEL_H_
#define KDYNO_WORKER_CPU_LOADER_KERNEL_H_

#include <cstdint>
#include <vector>

#include "absl/status/status.h"
#include "core/base/dtype.h"

namespace kdyno {

struct KernelArgument {
  Dtype dtype;
  void* elements;  // Null for a scalar.
  std::vector<int64_t> shape;
  uint64_t scalar_bits;  // As ParseScalar gives them.
  bool on_gpu = false;

  bool is_tensor() const { return elements != nullptr; }
  // As a register holds it.
  uint64_t word() const {
    return is_tensor() ? reinterpret_cast<uintptr_t>(elements) : scalar_bits;
  }
};

// A loaded entry, bound to its arguments.
class Kernel {
 public:
  virtual ~Kernel() = default;

  // Returns false if the kernel reports an error.
  virtual bool Call() = 0;

  // Why a call failed: InvalidArgument if it refuses the arguments, and otherwise Aborted.
  virtual absl::Status LastError() const { return absl::OkStatus(); }
};

}  // namespace kdyno

#endif  // KDYNO_WORKER_CPU_LOADER_KERNEL_H_
