// The device code that Apache TVM embeds in what it builds for CUDA.
//
// One object of the .tar defines `__tvm_ffi__library_bin`. Integers are little-endian, and a string
// or a list is a 64-bit count and then its items:
//
//   blob     the size of the rest; two lists of 64-bit integers, the import tree; a module for each
//            integer of the first list but one
//   module   its kind, a string; unless that is "_lib", its contents, a string
//   "cuda"   the format, a string; a list of kernels; the code, a string
//   kernel   its name, twice; a list of DLDataType; a list of launch tags; a list of 32-bit flags
//
// TVM's development branch puts "cuda.module.v1" before the format, and notes after the code.
#ifndef KDYNO_CORE_ARTIFACT_TVM_CUDA_MODULE_H_
#define KDYNO_CORE_ARTIFACT_TVM_CUDA_MODULE_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "dlpack/dlpack.h"

namespace kdyno {

// The host code calls it by name, with its arguments and then a value for each launch tag.
struct TvmCudaKernel {
  std::string name;
  // A pointer's code is kDLOpaqueHandle.
  std::vector<DLDataType> argument_types;
  // "blockIdx.x" to "threadIdx.z", and "tirx.use_dyn_shared_memory", whose value is in bytes. A
  // tag that is a switch, such as "tirx.use_cooperative_launch", has no value.
  std::vector<std::string> launch_tags;
  // Some argument is a CUtensorMap, passed by value.
  bool takes_tensor_map = false;
};

struct TvmCudaModule {
  enum class Format : uint8_t { kSource, kPtx, kCubin, kFatbin };

  Format format;
  std::vector<TvmCudaKernel> kernels;
  std::string code;
};

// The module in `objects`, which are a .tar's. Empty if they were built for a CPU. An error if they
// are damaged, or hold anything but one CUDA module.
absl::StatusOr<std::optional<TvmCudaModule>> ReadTvmCudaModule(
    std::span<const std::string> objects);

}  // namespace kdyno

#endif  // KDYNO_CORE_ARTIFACT_TVM_CUDA_MODULE_H_
