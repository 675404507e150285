#ifndef KDYNO_WORKER_CUDA_SANDBOX_MODULE_H_
#define KDYNO_WORKER_CUDA_SANDBOX_MODULE_H_

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "worker/cuda/cuda_protocol.h"
#include "worker/cuda/sandbox/context.h"

namespace kdyno {

// What few launches ask for.
struct LaunchExtras {
  bool cooperative = false;
  std::array<uint32_t, 3> cluster = {1, 1, 1};
};

// A __global__ function, for as long as its module lasts. What it refuses is InvalidArgument.
class Function {
 public:
  static absl::StatusOr<Function> Create(const Context& context, CUfunction handle);

  // That it takes parameters of these sizes, where the driver can tell.
  absl::Status RequireParameters(std::span<const size_t> sizes) const;

  // Queues it on the default stream, and raises `most` to what it uses. Each word holds one
  // parameter in its low end.
  absl::Status Launch(const LaunchShape& shape, const LaunchExtras& extras,
                      std::span<const uint64_t> words, KernelResources& most);

 private:
  Function(const Context& context, CUfunction handle) : context_(&context), handle_(handle) {}

  absl::Status MakeRoom(const LaunchShape& shape);

  const Context* context_;
  CUfunction handle_;
  int registers_ = 0;
  int static_shared_bytes_ = 0;
  int local_bytes_ = 0;
  int most_threads_ = 0;
  int most_dynamic_bytes_ = 0;
  std::vector<void*> parameters_;
};

// PTX, a cubin or a fatbin, loaded until destruction.
class Module {
 public:
  // `context` must outlive it.
  static absl::StatusOr<std::unique_ptr<Module>> Load(const Context& context, std::string image);

  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;
  ~Module();

  // By its symbol or its C++ name, such as `gemm<16, float>`.
  absl::StatusOr<Function> Find(const std::string& name) const;

 private:
  Module(const Context& context, std::string image) : context_(context), image_(std::move(image)) {}

  std::vector<std::string> ListSymbols() const;
  CUfunction FindSymbol(const std::string& symbol) const;

  const Context& context_;
  const std::string image_;  // A driver that loads lazily may still read it.
  CUmodule handle_ = nullptr;
};

}  // namespace kdyno

#endif  // KDYNO_WORKER_CUDA_SANDBOX_MODULE_H_
