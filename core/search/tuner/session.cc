#include "core/search/tuner/session.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "core/base/pause.h"
#include "core/base/status_macros.h"

namespace kdyno::search {
namespace {

constexpr auto kPoll = std::chrono::milliseconds(4);
// Progress with no new records is committed this often.
constexpr double kCommitSeconds = 0.5;
// Batches given up, each after several attempts.
constexpr int kMostLossesInARow = 2;

}  // namespace

Session::Session(const TuneJob& job, Builder& builder, Runner& runner, TuneHost& host,
                 std::stop_token stop)
    : spec_(job.spec),
      host_(host),
      stop_(std::move(stop)),
      progress_(job.progress),
      committed_s_(now()),
      slots_(host.Slots()),
      pipeline_(builder, runner, bell_) {
  while (progress_.tasks_size() < spec_.tasks_size()) progress_.add_tasks();
  bell_.Ring();
}

Ledger& Session::AddTask(const TuneContext& context) {
  return ledgers_.emplace_back(spec_, context, *progress_.mutable_tasks(ledgers_.size()));
}

absl::Status Session::Tick() {
  if (!unstored_.empty() || now() - committed_s_ >= kCommitSeconds) KDYNO_RETURN_IF_ERROR(Commit());
  bell_.Wait(slots_ > 0 ? kPoll : 5 * kPoll);
  const auto before = std::exchange(ticked_, std::chrono::steady_clock::now());
  if (slots_ > 0) {
    progress_.set_elapsed_s(now() + std::chrono::duration<double>(ticked_ - before).count());
  }
  slots_ = host_.Slots();
  return stop_.stop_requested() ? Interrupted() : absl::OkStatus();
}

std::vector<Outcome> Session::Collect() {
  std::vector<Outcome> outcomes = pipeline_.Collect(now(), /*free=*/slots_ <= 0);
  for (const Outcome& outcome : outcomes) {
    if (!outcome.trials.empty()) losses_in_a_row_ = 0;
    if (outcome.loss.ok() || IsLasting(loss_)) continue;
    loss_ = outcome.loss;
    ++losses_in_a_row_;
  }
  return outcomes;
}

absl::Status Session::farm_status() const {
  if (IsLasting(loss_)) return loss_;
  // A small space may have no second batch to lose.
  const bool left_with_nothing =
      losses_in_a_row_ > 0 && pipeline_.batches() == 0 &&
      std::ranges::all_of(progress_.tasks(), [](const v1::TaskProgress& task) {
        return task.exhausted() && task.trials() == 0;
      });
  if (losses_in_a_row_ < kMostLossesInARow && !left_with_nothing) return absl::OkStatus();
  return WithContext(loss_, "candidates cannot be measured");
}

void Session::Store(std::vector<v1::Record> records) {
  std::ranges::move(records, std::back_inserter(unstored_));
}

absl::Status Session::Commit() {
  KDYNO_RETURN_IF_ERROR(host_.Commit(unstored_, progress_));
  unstored_.clear();
  committed_s_ = now();
  return absl::OkStatus();
}

Budget Session::budget() {
  states_.clear();
  for (size_t i = 0; i < tasks(); ++i) {
    const double weight = spec_.tasks(i).weight();
    states_.push_back({&ledgers_[i].progress(), weight > 0 ? weight : 1,
                       static_cast<int64_t>(pipeline_.Pending(i)), ledgers_[i].trial_seconds(),
                       !ledgers_[i].has_measured()});
  }
  return {spec_, states_, now(), slots_};
}

}  // namespace kdyno::search
