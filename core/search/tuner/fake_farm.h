// A builder, a runner and a host for tests. Times are a made-up function of the program.
#ifndef KDYNO_CORE_SEARCH_TUNER_FAKE_FARM_H_
#define KDYNO_CORE_SEARCH_TUNER_FAKE_FARM_H_

#include <cmath>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/base/mutex.h"
#include "core/base/status_macros.h"
#include "core/runner/op_arguments.h"
#include "core/runner/result.h"
#include "core/runner/settable_future.h"
#include "core/schedule/schedule.h"
#include "core/schedule/stored/stored_trace.h"
#include "core/search/tuner/candidate.h"
#include "core/search/tuner/tuner.h"

namespace kdyno::search {

// An artifact's digest is its program's.
class FakeFarm final : public Builder, public Runner, public TuneHost {
 public:
  using Answer = std::optional<absl::StatusOr<RunnerResult>>;  // Nothing leaves it unfinished.

  absl::Status Run(const TuneJob& job) { return Tune(job, *this, *this, *this, stop.get_token()); }

  // Least for sizes that the search space's rules do not favour.
  double SecondsOf(const std::string& program) {
    const MutexLock lock(mutex_);
    const Features& features = features_.at(program);
    const auto off = [](double value, double best) {
      return std::abs(std::log2((1 + value) / best));
    };
    return features.operations * 1e-10 *
           (1 + off(features.accumulators, 7) + off(features.unrolled_terms, 3) / 2 +
            off(features.trips[1], 4) / 2);
  }

  RunnerResult Ok(const RunnerInput& input, double factor = 1) {
    RunnerResult result;
    result.set_status(v1::STATUS_OK);
    result.set_time_s(factor * SecondsOf(input.kernel().artifact()));
    result.set_checked(true);
    return result;
  }

  int Width() const override { return 2; }

  absl::StatusOr<v1::Kernel> Build(const v1::CompileRequest& request,
                                   const std::stop_token&) override {
    KDYNO_ASSIGN_OR_RETURN(const Workload workload, WorkloadOf(request.workload()));
    KDYNO_ASSIGN_OR_RETURN(const Trace trace, FromMessage(request.trace()));
    KDYNO_ASSIGN_OR_RETURN(const Schedule schedule, Schedule::Replay(workload.computation, trace));
    const Candidate candidate = Candidate::Of(schedule.trace(), workload.computation,
                                              *Machine::Of(*Target::Parse(request.target())))
                                    .value();
    const MutexLock lock(mutex_);
    features_[candidate.program] = candidate.features;
    v1::Kernel kernel;
    kernel.set_artifact(candidate.program);
    KDYNO_RETURN_IF_ERROR(on_build(kernel));
    return kernel;
  }

  void Compute(absl::FunctionRef<void()> work, const std::stop_token&) override {
    computing = true;
    work();
    computing = false;
  }

  absl::StatusOr<RunnerFutures> Run(std::span<const RunnerInput> batch) override {
    ++batches;
    RunnerFutures answers;
    for (const RunnerInput& input : batch) {
      inputs.push_back(input);
      answers.push_back(futures.emplace_back(std::make_shared<SettableFuture>()));
      if (const Answer result = answer(input)) futures.back()->Set(*result);
    }
    return answers;
  }

  absl::StatusOr<std::vector<v1::Record>> Recall(const v1::Workload&) override { return records; }

  absl::Status Commit(std::span<const v1::Record> added, const v1::TuneProgress& now) override {
    records.insert(records.end(), added.begin(), added.end());
    progress = now;
    return on_commit();
  }

  int Slots() override { return slots(); }

  std::function<Answer(const RunnerInput&)> answer = [this](const RunnerInput& input) {
    return Ok(input);
  };
  std::function<absl::Status(v1::Kernel&)> on_build = [](v1::Kernel&) { return absl::OkStatus(); };
  std::function<absl::Status()> on_commit = absl::OkStatus;
  std::function<int()> slots = [] { return 1; };

  std::stop_source stop;
  bool computing = false;  // For the thread that searches.
  int batches = 0;
  std::vector<RunnerInput> inputs;
  std::vector<std::shared_ptr<SettableFuture>> futures;  // One for each input.
  std::vector<v1::Record> records;
  v1::TuneProgress progress;

 private:
  Mutex mutex_;
  std::map<std::string, Features> features_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace kdyno::search

#endif  // KDYNO_CORE_SEARCH_TUNER_FAKE_FARM_H_
