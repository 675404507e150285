#ifndef KDYNO_WORKER_MEASURE_CANDIDATE_H_
#define KDYNO_WORKER_MEASURE_CANDIDATE_H_

#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/runner/fixture.h"
#include "core/runner/peer_vote.h"
#include "core/runner/runner.h"
#include "core/runner/statistics.h"
#include "worker/measure/bench.h"
#include "worker/measure/rig.h"
#include "worker/measure/write_check.h"

namespace kdyno {

// One input while it is measured. There is no way to call its kernel without checking the call.
class Candidate {
 public:
  // The references must outlive it.
  Candidate(const RunnerInput& input, const Fixture& fixture, Rig& rig,
            std::function<bool()> cancelled);
  Candidate(const Candidate&) = delete;
  Candidate& operator=(const Candidate&) = delete;

  const RunnerInput& input() const { return input_; }
  const std::vector<TensorSpec>& tensors() const { return tensors_; }
  Steadiness steadiness() const { return rig_.steadiness(); }

  // One that suits it, and so every candidate with its fixture.
  absl::StatusOr<std::shared_ptr<Bench>> NewBench() const {
    return Bench::Create(tensors_, rig_.granularity());
  }

  // Runs `step`, which may use the three functions below, and then stops the kernel's threads. An
  // error from it ends the candidate. Returns whether it still stands.
  bool Visit(const std::function<absl::Status()>& step);

  // Loads the kernel afresh on `bench`, and makes the untimed first calls.
  absl::Status Start(std::shared_ptr<Bench> bench, uint64_t layout_seed = 0);

  // Seconds per call, over that many.
  absl::StatusOr<double> Time(int64_t calls);

  // Keeps a time as a sample for the result.
  void AddSample(double seconds, int64_t calls);

  // Unloads the kernel, to free its memory.
  void Stop();

  bool started() const { return kernel_ != nullptr; }
  bool was_timed() const { return fastest_single_.has_value(); }
  bool failed() const { return !failure_.ok(); }
  int64_t resident_bytes() const { return started() ? kernel_->resident_bytes() : 0; }
  const std::vector<double>& samples() const { return samples_; }

  // What one call costs in a loop, going by the calls so far.
  double CostPerCall() const;

  // The outputs of its very first call, if peers are to judge them. Returned once.
  std::optional<PeerVote::Ballot> TakeBallot() { return std::exchange(ballot_, std::nullopt); }
  void Accept(const PeerVote::Finding& finding);

  void set_estimate(const Estimate& estimate) { estimate_ = estimate; }

  // An error is the device's.
  absl::StatusOr<RunnerResult> Finish();

 private:
  absl::StatusOr<CallReport> Call(const CallPlan& plan);
  CallPlan PlanCall(const InputSet& set, int64_t calls);
  absl::StatusOr<double> TimeCalls(int64_t calls);
  absl::StatusOr<double> TimeOneCall();
  absl::StatusOr<std::optional<double>> TimeLoop(int64_t calls);
  const InputSet& NextSet() const;
  bool MayLoop() const;

  const RunnerInput& input_;
  const std::vector<TensorSpec> tensors_;
  const Fixture& fixture_;
  Rig& rig_;
  const std::function<bool()> cancelled_;
  ArgumentSet restore_;
  WriteCheck write_check_;

  KernelNotes notes_;
  std::shared_ptr<Bench> bench_;
  std::unique_ptr<LoadedKernel> kernel_;
  uint64_t requests_ = 0;
  bool flush_next_ = false;
  double first_call_seconds_ = 0;
  std::optional<double> fastest_single_;
  std::optional<double> fastest_loop_;
  bool distrusts_loops_ = false;
  bool disturbed_ = false;  // During the latest Time.

  absl::Status failure_;
  std::optional<PeerVote::Ballot> ballot_;
  bool confirmed_by_peers_ = false;
  std::vector<double> samples_;
  int64_t calls_per_sample_ = 0;
  bool had_quiet_sample_ = false;
  Estimate estimate_;
  double device_seconds_ = 0;
};

}  // namespace kdyno

#endif  // KDYNO_WORKER_MEASURE_CANDIDATE_H_
