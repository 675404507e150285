#include "core/search/tuner/ledger.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "core/base/text.h"
#include "core/runner/op_arguments.h"
#include "core/runner/result.h"
#include "core/schedule/stored/stored_trace.h"
#include "core/search/tuner/finals.h"

namespace kdyno::search {
namespace {

constexpr int kRecordVersion = 1;
constexpr size_t kMostContenders = 32;

// What it takes to load, check and time a kernel.
double GuessTrialSeconds(double kernel_seconds) { return 0.05 + 20 * kernel_seconds; }

google::protobuf::Timestamp Now() {
  const int64_t nanos =
      std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
  google::protobuf::Timestamp now;
  now.set_seconds(nanos / std::nano::den);
  now.set_nanos(nanos % std::nano::den);
  return now;
}

}  // namespace

Ledger::Ledger(const v1::TuneSpec& spec, const TuneContext& context, v1::TaskProgress& progress)
    : operations_(context.workload.computation.Operations()),
      progress_(progress),
      trial_seconds_(GuessTrialSeconds(0)) {
  SetOp(context.workload, input_);
  *input_.mutable_placement() = spec.placement();
  *input_.mutable_limits() = spec.limits();
  input_.mutable_timing()->set_cold(spec.cold());
  *request_.mutable_workload() = input_.check().op();
  request_.set_target(context.target.ToJson());
  request_.set_product(v1::PRODUCT_OBJECT);
  // What was proposed but not measured before a restart is open again.
  progress_.set_exhausted(false);
}

void Ledger::Recall(std::vector<v1::Record> records, Outset& outset) {
  std::ranges::stable_sort(records, {}, [](const v1::Record& record) {
    return std::pair(record.create_time().seconds(), record.create_time().nanos());
  });
  std::vector<std::string> failed;
  for (v1::Record& record : records) {
    absl::StatusOr<Trace> trace = FromMessage(record.trace());
    const bool ok = record.status() == v1::STATUS_OK;
    if (!trace.ok() || record.cold() != input_.timing().cold() || (ok && !(record.time_s() > 0))) {
      continue;
    }
    const v1::Workload& workload = record.workload();
    const bool own = workload.spelling() == request_.workload().spelling() &&
                     workload.definition() == request_.workload().definition();
    if (!own || outset.measured.insert(record.program()).second) {
      (own ? outset.own : outset.others)
          .push_back({workload.spelling(), workload.definition(), *std::move(trace),
                      ok ? record.time_s() : 0});
    }
    if (own && ok) {
      contenders_.push_back(std::move(record));
    } else if (own) {
      failed.push_back(record.program());
    }
  }
  for (const std::string& program : failed) Drop(program);
  contenders_ = ChooseFinalists(std::move(contenders_), kMostContenders);
  if (!progress_.has_best() && !contenders_.empty()) *progress_.mutable_best() = contenders_[0];
  trial_seconds_ = GuessTrialSeconds(progress_.best().time_s());
}

Batch Ledger::NewBatch(size_t task) const { return {task, request_, input_, {}}; }

v1::Record Ledger::RecordOf(const Trial& trial) const {
  v1::Record record;
  record.set_version(kRecordVersion);
  *record.mutable_workload() = request_.workload();
  record.set_target(input_.placement().target());
  record.set_device_model(input_.placement().device_model());
  *record.mutable_trace() = ToMessage(trial.candidate.trace);
  record.set_program(trial.candidate.program);
  record.set_status(trial.result.status());
  record.set_message(ToValidUtf8(trial.result.message()));
  if (trial.result.status() == v1::STATUS_OK) {
    record.set_time_s(trial.result.time_s());
    record.set_gflops(operations_ / trial.result.time_s() / 1e9);
  }
  if (trial.result.has_simulation()) *record.mutable_simulation() = trial.result.simulation();
  record.set_checked(trial.result.checked());
  record.set_cold(input_.timing().cold());
  *record.mutable_create_time() = Now();
  return record;
}

std::vector<v1::Record> Ledger::AddTrials(const Outcome& outcome, double elapsed_s) {
  std::vector<v1::Record> records;
  for (const Trial& trial : outcome.trials) {
    v1::Record& record = records.emplace_back(RecordOf(trial));
    *record.mutable_create_time() = records.front().create_time();
    progress_.set_trials(progress_.trials() + 1);
    if (record.status() != v1::STATUS_OK) {
      ++(*progress_.mutable_failures())[StatusName(record.status())];
      continue;
    }
    contenders_.push_back(record);
    if (!progress_.has_best() || record.time_s() < progress_.best().time_s()) {
      *progress_.mutable_best() = record;
    }
    if (progress_.improvements().empty() ||
        record.time_s() < progress_.improvements().rbegin()->time_s()) {
      v1::Improvement& improvement = *progress_.add_improvements();
      improvement.set_trial(progress_.trials());
      improvement.set_elapsed_s(elapsed_s);
      improvement.set_time_s(record.time_s());
    }
  }
  if (records.empty()) return records;
  contenders_ = ChooseFinalists(std::move(contenders_), kMostContenders);

  // The first also paid for the reference.
  const double each = outcome.seconds / records.size();
  trial_seconds_ = std::exchange(has_measured_, true)
                       ? (trial_seconds_ + each) / 2
                       : std::min(each, GuessTrialSeconds(records[0].time_s()));
  return records;
}

v1::Record Ledger::Disqualify(const Trial& finalist) {
  ++(*progress_.mutable_failures())[StatusName(finalist.result.status())];
  Drop(finalist.candidate.program);
  if (!progress_.has_best() && !contenders_.empty()) *progress_.mutable_best() = contenders_[0];
  return RecordOf(finalist);
}

void Ledger::Drop(const std::string& program) {
  std::erase_if(contenders_, [&](const v1::Record& other) { return other.program() == program; });
  if (progress_.best().program() == program) progress_.clear_best();
}

v1::Record Ledger::Crown(const Trial& winner, double seconds, int rounds) {
  Trial median = winner;
  median.result.set_time_s(seconds);
  *progress_.mutable_best() = RecordOf(median);
  progress_.mutable_best()->set_final_rounds(rounds);
  return progress_.best();
}

std::vector<Candidate> Ledger::Finalists(size_t count) const {
  std::vector<Candidate> finalists;
  for (const v1::Record& record : ChooseFinalists(contenders_, count)) {
    finalists.push_back({*FromMessage(record.trace()), record.program(), {}});
  }
  return finalists;
}

}  // namespace kdyno::search
