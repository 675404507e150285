#ifndef KDYNO_WORKER_MEASURE_BENCH_H_
#define KDYNO_WORKER_MEASURE_BENCH_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "core/runner/peer_vote.h"
#include "core/runner/poison.h"
#include "core/runner/reference.h"
#include "core/runner/tensor_spec.h"
#include "worker/sandbox/arena.h"

namespace kdyno {

// Sets tensors up before a call, and inspects them after it. Kernels with equal arguments take
// turns on one bench. What it finds wrong is a CandidateFailure.
class Bench {
 public:
  // What a device with memory of its own found there, in a tensor that passed its checks.
  struct Summary {
    bool changed;
    size_t unwritten;
  };

  static absl::StatusOr<std::shared_ptr<Bench>> Create(std::vector<TensorSpec> tensors,
                                                       Granularity granularity);

  const Arena& arena() const { return *arena_; }
  // Never 0, and no other bench of this process ever has it.
  uint64_t serial() const { return serial_; }

  // Copies the inputs in, and poisons the outputs. `inputs` must last until the next Stage.
  void Stage(const TensorValues& inputs, uint64_t poison_round);

  // In place of Stage, for a call in a device's memory. Afterwards each tensor must be either
  // copied to the arena or summarized.
  void NoteStaged(const TensorValues& inputs, uint64_t poison_round);
  void Summarize(size_t tensor, const Summary& summary) { summaries_[tensor] = summary; }

  // Flushes the tensors from the caches, from the `first` on.
  void Flush(size_t first);

  // That the kernel wrote only its outputs, and had finished when it returned. `tensors` are its
  // own, whose shapes may differ from the bench's.
  absl::Status RequireCleanCall(std::span<const TensorSpec> tensors,
                                std::optional<uint64_t> checksum_at_return) const;

  absl::Status RequireExpected(std::span<const TensorSpec> tensors,
                               const Expectations& expected) const;

  // How many elements of an output still hold their poison.
  size_t CountUnwritten(size_t tensor) const;

  // Whether a tensor that the kernel reads differs from what was staged.
  bool Changed(size_t tensor) const;

  TensorValues CopyOutputs() const;
  PeerVote::Ballot CopyChanges() const;

 private:
  Bench(std::vector<TensorSpec> tensors, std::unique_ptr<Arena> arena);

  std::optional<Poison> PoisonOf(size_t tensor) const;

  const uint64_t serial_;
  const std::vector<TensorSpec> tensors_;
  const std::unique_ptr<Arena> arena_;
  const TensorValues* staged_ = nullptr;
  uint64_t poison_round_ = 0;
  std::vector<std::optional<Summary>> summaries_;
};

}  // namespace kdyno

#endif  // KDYNO_WORKER_MEASURE_BENCH_H_
