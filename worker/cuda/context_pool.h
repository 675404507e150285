#ifndef KDYNO_WORKER_CUDA_CONTEXT_POOL_H_
#define KDYNO_WORKER_CUDA_CONTEXT_POOL_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "worker/cuda/cuda_protocol.h"
#include "worker/sandbox/mapping.h"
#include "worker/sandbox/sandbox.h"

namespace kdyno {

// A sandbox with a CUDA context. After a fault only a new process can use the GPU again, and only
// the end of its process stops an endless kernel.
struct CudaSandbox {
  CudaBlock& block() const { return *reinterpret_cast<CudaBlock*>(memory.bytes().data()); }

  Mapping memory;
  std::unique_ptr<Sandbox> process;
  int64_t bare_bytes = 0;  // Resident before its first load.
  uint64_t loads = 0;
};

// The sandboxes on one GPU. A context takes about half a second to create, so kernels share one,
// and a spare is always on its way. The pool owns them all, and may end any of them when asked for
// another. Not thread-safe.
class ContextPool {
 public:
  struct Options {
    SandboxHost host;
    bool has_one_context = false;
    bool unconfined = false;
  };

  // Fails unless a sandbox can use the GPU.
  static absl::StatusOr<std::unique_ptr<ContextPool>> Create(Options options);

  // The one for all kernels whose host code is ours or TVM's.
  absl::StatusOr<std::shared_ptr<CudaSandbox>> Shared();
  // One that nobody else gets, for a library, which could harm its neighbours in any way.
  absl::StatusOr<std::shared_ptr<CudaSandbox>> Private();

  // Kills it, and waits until the GPU is rid of its work.
  void End(CudaSandbox& sandbox);

  // Between groups, it replaces a shared sandbox that has linked much code, or another user's.
  void Tidy(const std::string& owner);

  // A Health::Probe.
  absl::StatusOr<double> Probe();

  // The most contexts that it may have at present.
  int size() const { return static_cast<int>(in_use_.size()) + (spare_ ? 1 : 0); }

 private:
  explicit ContextPool(Options options) : options_(std::move(options)) {}

  absl::StatusOr<std::shared_ptr<CudaSandbox>> Fork() const;

  const Options options_;
  std::vector<std::shared_ptr<CudaSandbox>> in_use_;
  std::weak_ptr<CudaSandbox> shared_;
  std::shared_ptr<CudaSandbox> spare_;
  std::string owner_;
};

}  // namespace kdyno

#endif  // KDYNO_WORKER_CUDA_CONTEXT_POOL_H_
