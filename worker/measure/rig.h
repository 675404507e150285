// All that differs between kinds of device: how a kernel is loaded, and how it is called. Verdicts
// and timing are the same for all.
#ifndef KDYNO_WORKER_MEASURE_RIG_H_
#define KDYNO_WORKER_MEASURE_RIG_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "core/runner/reference.h"
#include "core/runner/runner.h"
#include "core/runner/visit_schedule.h"
#include "worker/measure/bench.h"
#include "worker/sandbox/protocol.h"

namespace kdyno {

struct CallPlan {
  const TensorValues& inputs;
  // If set, both it and `inputs` outlive the bench, so a device may keep copies by their address.
  const Expectations* expected = nullptr;
  uint64_t poison_round = 0;
  CallRequest request;
  // Beforehand, flush the tensors from this one on from the caches.
  std::optional<size_t> flush_from;
  // The call is not timed, and its outputs must come to the bench: no summary will do.
  bool untimed = false;
};

struct CallReport {
  double seconds = 0;  // Of all the calls.
  bool disturbed = false;
  bool retake = false;  // The disturbance should be over, so the time is worth taking again.
  // Of the writable tensors at the moment of return, if something could still change them.
  std::optional<uint64_t> checksum;
  bool stored = false;  // To a watched argument.
};

// One kernel on one bench. Whatever it does wrong is a CandidateFailure.
class LoadedKernel {
 public:
  virtual ~LoadedKernel() = default;

  // Stages the bench, makes the calls, and leaves the bench ready to be inspected.
  virtual absl::StatusOr<CallReport> Call(const CallPlan& plan) = 0;

  // Keeps it from disturbing other kernels, until its next call.
  virtual void Pause() {}

  // The memory that unloading it would free.
  virtual int64_t resident_bytes() const = 0;
};

// What a kernel's loads and calls add to its result.
struct KernelNotes {
  std::string output;  // The start of what it printed.
  std::string caveat;
  RunnerResult fields;  // Those that only its kind of device sets.
};

struct LoadOptions {
  // If not 0, it varies whatever about a load could be lucky.
  uint64_t layout_seed = 0;
  // Polled during a wait. True ends it as STATUS_CANCELLED.
  std::function<bool()> cancelled;
  KernelNotes* notes;
};

// A device, as one group uses it.
class Rig {
 public:
  virtual ~Rig() = default;

  // The rig, `bench` and the notes must outlive the kernel.
  virtual absl::StatusOr<std::unique_ptr<LoadedKernel>> Load(const RunnerInput& input, Bench& bench,
                                                             LoadOptions options) = 0;

  virtual Steadiness steadiness() const = 0;

  // For the benches that it is given.
  virtual Granularity granularity() const { return {}; }
};

}  // namespace kdyno

#endif  // KDYNO_WORKER_MEASURE_RIG_H_
