#include "server/tuning/client_code.h"

#include <chrono>
#include <cmath>
#include <optional>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "core/base/pause.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"
#include "core/runner/input.h"
#include "core/runner/result.h"
#include "core/schedule/stored/stored_trace.h"
#include "core/search/mutators/built_in.h"

namespace kdyno {
namespace {

constexpr double kMutateSeconds = 5;
constexpr size_t kMaxMessageBytes = 16 << 10;

// A traceback ends with its point.
std::string Shortened(std::string_view text) {
  if (text.size() <= kMaxMessageBytes) return std::string(text);
  return "..." + ToValidUtf8(text.substr(text.size() - kMaxMessageBytes));
}

class ClientMutator final : public Mutator {
 public:
  ClientMutator(const v1::TuneSpec& spec, int position, Board& board, std::stop_token stop)
      : spec_(spec), board_(board), stop_(std::move(stop)) {
    common_.set_mutator(position);
  }

  absl::Status InitializeWithTuneContext(const TuneContext& context) override {
    common_.set_target(context.target.ToJson());
    for (int i = 0; i < spec_.tasks_size(); ++i) {
      const v1::Workload& workload = spec_.tasks(i).workload();
      if (workload.spelling() == context.workload.spelling &&
          workload.definition() == context.workload.definition) {
        common_.set_task(i);
        return absl::OkStatus();
      }
    }
    return absl::InternalError(context.workload.spelling + " is none of the job's workloads");
  }

  absl::StatusOr<std::optional<Trace>> Apply(const Trace& trace, Random& random) override {
    v1::MutateCall call = common_;
    *call.mutable_trace() = ToMessage(trace);
    call.set_seed(random.Bits());
    const std::optional<v1::MutateAnswer> answer =
        board_.Ask(std::move(call), After(std::chrono::steady_clock::now(), kMutateSeconds), stop_);
    if (!answer) return std::nullopt;
    if (!answer->error().empty()) return absl::InvalidArgumentError(Shortened(answer->error()));
    if (!answer->has_trace()) return std::nullopt;
    return FromMessage(answer->trace());
  }

  std::unique_ptr<Mutator> Clone() const override { return std::make_unique<ClientMutator>(*this); }

  std::string AsString() const override { return spec_.mutators(common_.mutator()).name(); }

 private:
  const v1::TuneSpec& spec_;
  Board& board_;
  const std::stop_token stop_;
  v1::MutateCall common_;
};

// What is wrong with it, or nothing.
std::string FaultOf(const v1::MeasureAnswer& answer, int inputs) {
  if (!answer.error().empty()) return "failed: " + Shortened(answer.error());
  if (answer.results_size() != inputs) {
    return absl::StrCat("returned ", answer.results_size(), " results for ", inputs, " inputs");
  }
  for (const RunnerResult& result : answer.results()) {
    if (result.status() == v1::STATUS_UNSPECIFIED || !v1::Status_IsValid(result.status())) {
      return absl::StrCat("returned the status ", StatusName(result.status()),
                          ": give ok, or how the candidate failed");
    }
    if (result.status() == v1::STATUS_OK &&
        !(std::isfinite(result.time_s()) && result.time_s() > 0)) {
      return absl::StrCat("returned the time ", result.time_s(),
                          ": give a positive number of seconds");
    }
  }
  return "";
}

// Only what a record needs, and only as a worker could have said it.
RunnerResult Trimmed(const RunnerResult& given, const v1::Placement& placement) {
  RunnerResult result = FailedResult(given.status(), Shortened(given.message()));
  result.set_checked(given.checked());
  result.set_device_model(placement.device_model());
  result.set_target(placement.target());
  if (given.status() != v1::STATUS_OK) return result;
  result.set_time_s(given.time_s());
  if (std::isfinite(given.gflops()) && given.gflops() > 0) result.set_gflops(given.gflops());
  return result;
}

RunnerResult Cancelled() {
  return FailedResult(v1::STATUS_CANCELLED, "cancelled before it had a result");
}

std::shared_ptr<SettableFuture> NewFuture() {
  auto self = std::make_shared<std::weak_ptr<SettableFuture>>();
  auto future = std::make_shared<SettableFuture>([self] { self->lock()->Set(Cancelled()); });
  *self = future;
  return future;
}

}  // namespace

absl::StatusOr<Mutators> MutatorsOf(const v1::TuneSpec& spec, Board& board,
                                    const std::stop_token& stop) {
  Mutators mutators;
  for (int i = 0; i < spec.mutators_size(); ++i) {
    const v1::WeightedMutator& named = spec.mutators(i);
    KDYNO_ASSIGN_OR_RETURN(std::unique_ptr<Mutator> mutator,
                           named.on_client() ? std::make_unique<ClientMutator>(spec, i, board, stop)
                                             : ParseMutator(named.name()));
    mutators.push_back({std::move(mutator), named.weight()});
  }
  return mutators;
}

ClientRunner::ClientRunner(const v1::TuneSpec& spec, Board& board, DescribeKernel describe)
    : spec_(spec),
      board_(board),
      describe_(std::move(describe)),
      thread_([this](const std::stop_token& stop) { Serve(stop); }) {}

absl::StatusOr<RunnerFutures> ClientRunner::Run(std::span<const RunnerInput> inputs) {
  KDYNO_RETURN_IF_ERROR(ValidateInputs(inputs));
  RunnerFutures futures;
  Batch batch;
  for (const RunnerInput& input : inputs) {
    batch.push_back({input, NewFuture()});
    futures.push_back(batch.back().future);
    if (const std::string& error = input.kernel().build().error(); !error.empty()) {
      batch.back().future->Set(FailedResult(v1::STATUS_BUILD_ERROR, error));
    }
  }
  const MutexLock lock(mutex_);
  batches_.push_back(std::move(batch));
  changed_.NotifyAll();
  return futures;
}

void ClientRunner::Serve(const std::stop_token& stop) {
  const std::stop_callback wake(stop, [this] {
    const MutexLock lock(mutex_);
    changed_.NotifyAll();
  });
  while (true) {
    Batch batch;
    {
      const MutexLock lock(mutex_);
      while (batches_.empty() && !stop.stop_requested()) changed_.Wait(mutex_);
      if (batches_.empty()) return;
      batch = std::move(batches_.front());
      batches_.pop_front();
    }
    std::erase_if(batch, [](const Candidate& candidate) { return candidate.future->Done(); });
    if (batch.empty()) continue;
    const absl::StatusOr<std::vector<RunnerResult>> results = Measure(batch, stop);
    for (size_t i = 0; i < batch.size(); ++i) {
      results.ok() ? batch[i].future->Set((*results)[i]) : batch[i].future->Set(results.status());
    }
  }
}

absl::StatusOr<std::vector<RunnerResult>> ClientRunner::Measure(const Batch& batch,
                                                                const std::stop_token& stop) {
  v1::MeasureCall call;
  for (const Candidate& candidate : batch) {
    *call.add_inputs() = candidate.input;
    KDYNO_RETURN_IF_ERROR(describe_(candidate.input.kernel(), call));
  }
  const std::optional<v1::MeasureAnswer> answer = board_.Ask(std::move(call), stop);
  if (!answer) return Interrupted();
  if (const std::string fault = FaultOf(*answer, std::ssize(batch)); !fault.empty()) {
    return absl::InvalidArgumentError(
        absl::StrCat("the runner ", spec_.client_runner(), " ", fault));
  }
  std::vector<RunnerResult> results;
  for (const RunnerResult& result : answer->results()) {
    results.push_back(Trimmed(result, spec_.placement()));
  }
  return results;
}

}  // namespace kdyno
