#include "worker/measure/candidate.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "absl/strings/str_join.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"
#include "core/runner/result.h"
#include "core/runner/visit_schedule.h"
#include "worker/sandbox/sandbox.h"

namespace kdyno {
namespace {

// A kernel may take less than the clock can resolve.
constexpr double kShortestSeconds = 1e-10;
constexpr double kCopyBytesPerSecond = 10e9;

// A loop repeats its inputs and finds its outputs already right, so a kernel could skip its work
// there. Honest ones gain only warm branch predictors, and the cost of reading the clock.
// A GPU's single call also fetches its code and fills its pipeline of launches.
bool IsPlausibleLoop(double loop_seconds, double single_seconds, Steadiness steadiness) {
  return loop_seconds >=
         0.75 * single_seconds - (steadiness == Steadiness::kSteady ? 2.5e-6 : 1e-6);
}

void KeepFastest(std::optional<double>& fastest, double seconds) {
  fastest = std::min(fastest.value_or(seconds), seconds);
}

}  // namespace

Candidate::Candidate(const RunnerInput& input, const Fixture& fixture, Rig& rig,
                     std::function<bool()> cancelled)
    : input_(input),
      tensors_(TensorsOf(input)),
      fixture_(fixture),
      rig_(rig),
      cancelled_(std::move(cancelled)),
      write_check_(tensors_) {
  const bool is_compared = fixture.judge == Fixture::Judge::kExpectations;
  for (const TensorSpec& tensor : tensors_) {
    restore_[tensor.argument] =
        tensor.role == v1::ROLE_INOUT || (tensor.role == v1::ROLE_UNSPECIFIED && is_compared);
  }
}

bool Candidate::Visit(const std::function<absl::Status()>& step) {
  if (failed()) return false;
  const auto start = std::chrono::steady_clock::now();
  failure_ = step();
  if (failed()) Stop();
  if (started()) kernel_->Pause();
  device_seconds_ +=
      std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return !failed();
}

absl::Status Candidate::Start(std::shared_ptr<Bench> bench, uint64_t layout_seed) {
  Stop();
  if (cancelled_()) return Cancelled();
  bench_ = std::move(bench);
  KDYNO_ASSIGN_OR_RETURN(kernel_, rig_.Load(input_, *bench_, {layout_seed, cancelled_, &notes_}));
  const bool is_first = requests_ == 0;
  const bool opens = is_first && !fixture_.openings.empty();
  for (const InputSet& set : opens ? std::span(fixture_.openings) : std::span(&NextSet(), 1)) {
    CallPlan plan = PlanCall(set, 1);
    plan.untimed = true;
    KDYNO_ASSIGN_OR_RETURN(const CallReport report, Call(plan));
    first_call_seconds_ = std::max(kShortestSeconds, report.seconds);
  }
  if (is_first && fixture_.judge == Fixture::Judge::kPeers) ballot_ = bench_->CopyChanges();
  return absl::OkStatus();
}

void Candidate::Stop() {
  kernel_.reset();
  bench_.reset();
}

const InputSet& Candidate::NextSet() const {
  // All the openings take one turn, so that even the shortest timing reaches the second set.
  const size_t further_openings = std::max<size_t>(fixture_.openings.size(), 1) - 1;
  return fixture_.sets[(requests_ - further_openings) % fixture_.sets.size()];
}

CallPlan Candidate::PlanCall(const InputSet& set, int64_t calls) {
  // Sets and poisons both come in threes. Skipping a poison each round pairs each with each.
  CallPlan plan = {
      .inputs = set.inputs,
      .expected = &set.expected,
      .poison_round = requests_ + requests_ / 3,
      .request = {.calls = calls, .restore = restore_, .watch = write_check_.ToWatch()}};
  ++requests_;
  if (flush_next_) plan.flush_from = 1;
  if (input_.timing().cold()) plan.flush_from = 0;
  return plan;
}

absl::StatusOr<CallReport> Candidate::Call(const CallPlan& plan) {
  if (cancelled_()) return Cancelled();
  KDYNO_ASSIGN_OR_RETURN(const CallReport report, kernel_->Call(plan));
  KDYNO_RETURN_IF_ERROR(bench_->RequireCleanCall(tensors_, report.checksum));
  KDYNO_RETURN_IF_ERROR(bench_->RequireExpected(tensors_, *plan.expected));
  KDYNO_RETURN_IF_ERROR(write_check_.Inspect(*bench_, report.stored, *plan.expected));
  return report;
}

absl::StatusOr<double> Candidate::TimeCalls(int64_t calls) {
  CallReport report = {.retake = true};
  while (report.retake) {
    KDYNO_ASSIGN_OR_RETURN(report, Call(PlanCall(NextSet(), calls)));
  }
  flush_next_ = false;
  disturbed_ |= report.disturbed;
  return std::max(kShortestSeconds, report.seconds / static_cast<double>(calls));
}

absl::StatusOr<double> Candidate::TimeOneCall() {
  KDYNO_ASSIGN_OR_RETURN(const double seconds, TimeCalls(1));
  KeepFastest(fastest_single_, seconds);
  return seconds;
}

bool Candidate::MayLoop() const {
  return fastest_single_ && *fastest_single_ < kLoopBelowSeconds && !distrusts_loops_ &&
         !input_.timing().cold();
}

absl::StatusOr<std::optional<double>> Candidate::TimeLoop(int64_t calls) {
  KDYNO_ASSIGN_OR_RETURN(const double seconds, TimeCalls(calls));
  // The single calls may have been unlucky, so they get more tries before the loop is doubted.
  for (int tries = 0; !IsPlausibleLoop(seconds, *fastest_single_, steadiness()); ++tries) {
    if (tries == 10) {
      distrusts_loops_ = true;
      return std::nullopt;
    }
    KDYNO_RETURN_IF_ERROR(TimeOneCall().status());
  }
  KeepFastest(fastest_loop_, seconds);
  return seconds;
}

absl::StatusOr<double> Candidate::Time(int64_t calls) {
  disturbed_ = false;
  flush_next_ = input_.timing().fixed().flush_cache();
  double total = 0;
  for (int64_t left = calls; left > 0; --left) {
    if (left > 1 && MayLoop()) {
      KDYNO_ASSIGN_OR_RETURN(const std::optional<double> looped, TimeLoop(left));
      if (looped) return (total + *looped * static_cast<double>(left)) / static_cast<double>(calls);
    }
    KDYNO_ASSIGN_OR_RETURN(const double seconds, TimeOneCall());
    total += seconds;
  }
  return total / static_cast<double>(calls);
}

void Candidate::AddSample(double seconds, int64_t calls) {
  samples_.push_back(seconds);
  calls_per_sample_ = calls;
  had_quiet_sample_ |= !disturbed_;
}

double Candidate::CostPerCall() const {
  const double single = fastest_single_.value_or(first_call_seconds_);
  // A sample of single calls gains nothing from having many.
  if (!MayLoop()) return std::max(single, kLoopBelowSeconds);
  double restored_bytes = 0;
  for (const TensorSpec& tensor : tensors_) {
    if (restore_[tensor.argument]) restored_bytes += static_cast<double>(tensor.bytes());
  }
  return fastest_loop_.value_or(single) + restored_bytes / kCopyBytesPerSecond +
         (restore_.any() ? 100e-9 : 0);
}

void Candidate::Accept(const PeerVote::Finding& finding) {
  confirmed_by_peers_ = finding.confirmed;
  if (finding.conviction) Visit([&] { return CandidateFailure(*finding.conviction); });
}

absl::StatusOr<RunnerResult> Candidate::Finish() {
  Visit([&] {
    Stop();
    return absl::OkStatus();
  });
  RunnerResult result;
  if (failed()) {
    KDYNO_ASSIGN_OR_RETURN(result, ResultOf(failure_));
    result.set_checked(result.has_mismatch());
  } else {
    result.set_status(v1::STATUS_OK);
    result.set_checked(fixture_.judge == Fixture::Judge::kExpectations || confirmed_by_peers_);
    result.set_time_s(estimate_.seconds);
    result.set_gflops(fixture_.operations / estimate_.seconds / 1e9);
    result.set_spread(estimate_.spread);
    result.set_noisy(estimate_.noisy() || !had_quiet_sample_);
    result.mutable_samples_s()->Assign(samples_.begin(), samples_.end());
    result.mutable_method()->set_calls_per_sample(calls_per_sample_);
    std::vector<std::string> caveats = {
        fixture_.caveat, write_check_.caveat(), notes_.caveat,
        distrusts_loops_ ? "timed call by call, since it is much faster when its inputs repeat"
                         : ""};
    std::erase(caveats, "");
    result.set_message(absl::StrJoin(caveats, "; "));
  }
  result.MergeFrom(notes_.fields);
  result.set_output(ToValidUtf8(notes_.output));
  result.set_device_seconds(device_seconds_);
  return result;
}

}  // namespace kdyno
