// What the agent and a CUDA sandbox say to one another, beyond worker/sandbox/protocol.h.
#ifndef KDYNO_WORKER_CUDA_CUDA_PROTOCOL_H_
#define KDYNO_WORKER_CUDA_CUDA_PROTOCOL_H_

#include <array>
#include <cstdint>

#include "worker/sandbox/protocol.h"

namespace kdyno {

struct LaunchShape {
  std::array<uint32_t, 3> grid = {1, 1, 1};
  std::array<uint32_t, 3> block = {1, 1, 1};
  uint32_t shared_bytes = 0;
};

// Each but kUnload is answered with a SandboxReply.
struct CudaRequest {
  enum class Kind : int32_t {
    kSelfTest,
    kProbe,
    // The SharedBlock describes the kernel and its arguments. The bench's arena is attached.
    kLoad,
    // A parcel of values may be attached. Outputs come back in the arena.
    kCall,
    kUnload,
  };

  Kind kind;
  uint64_t kernel = 0;  // Names it, from its load on.

  // With kLoad.
  uint64_t bench = 0;  // Kernels that are loaded on one bench share its device memory.
  bool has_launch = false;
  bool has_device_code = false;
  LaunchShape launch;

  // With kCall.
  uint64_t values = 0;  // Names the parcel, which the bench keeps until another has that name.
  uint64_t poison_round = 0;
  CallRequest call;
  bool flush = false;
  bool untimed = false;
};

// A parcel starts with one of these for each argument. The rest is what their offsets point to.
struct ParcelEntry {
  static constexpr uint64_t kAbsent = 0;

  uint64_t input;       // If absent, the tensor is poisoned.
  uint64_t expected;    // If present, the tensor is compared on the device.
  uint64_t tolerances;  // Floats. If absent, the bytes must be equal.
  bool fetch;           // The agent wants the tensor, whatever it holds.
};

// What a call left in one tensor.
struct TensorFindings {
  bool fetched;  // It is in the arena: as asked, or because something seems wrong with it.
  bool changed;
  bool has_stray_write;
  int64_t stray_offset;  // From its first element, in bytes.
  uint64_t unwritten;
};

// Of the kernels that one candidate launches, the most that any uses.
struct KernelResources {
  bool known = false;
  int32_t registers = 0;
  int64_t shared_bytes = 0;
  int64_t local_bytes = 0;
};

enum class TimingMode : uint8_t {
  kQueued,  // The GPU starts once all is queued, so no latency of the host's shows.
  // These include the latency of a launch and of a wait.
  kUntimed,
  kEntryWaits,
  kOldDriver,
};

// Memory that the agent shares with one CUDA sandbox, and does not trust.
struct CudaBlock {
  // From the agent, before the fork.
  bool unconfined;

  // From the sandbox, about the latest probe.
  bool probe_is_wrong;
  double probe_seconds;

  // From the sandbox, about the latest call.
  bool lacks_values;  // It made none, and must be asked again with the parcel.
  TimingMode timing;
  KernelResources resources;
  std::array<TensorFindings, kMaxSandboxArguments> findings;  // By argument.
};

}  // namespace kdyno

#endif  // KDYNO_WORKER_CUDA_CUDA_PROTOCOL_H_
