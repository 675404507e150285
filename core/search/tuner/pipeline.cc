#include "core/search/tuner/pipeline.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>

#include "core/base/pause.h"
#include "core/base/status_macros.h"
#include "core/runner/result.h"
#include "core/schedule/stored/stored_trace.h"

namespace kdyno::search {
namespace {

// In seconds, before each further attempt.
constexpr double kPauses[] = {0.02, 0.2, 0.8};

bool HasVerdict(const Trial& trial) { return trial.result.status() != v1::STATUS_UNSPECIFIED; }

// Ok if the result says something of the candidate.
absl::Status Vet(const RunnerResult& result) {
  const v1::Status status = result.status();
  if (status == v1::STATUS_OK && !(std::isfinite(result.time_s()) && result.time_s() > 0)) {
    return absl::InvalidArgumentError(
        absl::StrCat("the runner gave an ok result with the time ", result.time_s()));
  }
  if (status >= v1::STATUS_OK && status <= v1::STATUS_BAD_WRITE) return absl::OkStatus();
  const std::string text = absl::StrCat(StatusName(status), ": ", result.message());
  return status == v1::STATUS_REFERENCE_ERROR ? absl::FailedPreconditionError(text)
                                              : absl::UnavailableError(text);
}

}  // namespace

bool IsLasting(const absl::Status& error) {
  return absl::IsInvalidArgument(error) || absl::IsFailedPrecondition(error);
}

Pipeline::Pipeline(Builder& builder, Runner& runner, Bell& bell)
    : builder_(builder), runner_(runner), builders_(std::max(1, builder.Width()), bell) {}

Pipeline::~Pipeline() {
  while (!flights_.empty()) Cancel(flights_.front().batch.task, 0);
}

void Pipeline::Add(Batch batch) {
  Flight& flight = flights_.emplace_back();
  for (Trial& trial : std::exchange(batch.trials, {})) {
    flight.entries.push_back({.trial = std::move(trial)});
  }
  flight.batch = std::move(batch);
  Build(flight);
}

void Pipeline::Build(Flight& flight) {
  flight.builds_started = true;
  for (Entry& entry : flight.entries) {
    if (entry.trial.kernel || HasVerdict(entry.trial)) continue;
    v1::CompileRequest request = flight.batch.request;
    *request.mutable_trace() = ToMessage(entry.trial.candidate.trace);
    entry.building = builders_.Start(
        [&builder = builder_, request = std::move(request), stop = flight.stop.get_token()] {
          return stop.stop_requested() ? Interrupted() : builder.Build(request, stop);
        });
  }
}

bool Pipeline::IsBuilt(Flight& flight) {
  for (Entry& entry : flight.entries) {
    if (!entry.building.valid()) continue;
    if (!IsReady(entry.building)) return false;
    absl::StatusOr<v1::Kernel> kernel = entry.building.get();
    if (!kernel.ok()) {
      entry.error = WithContext(kernel.status(), "the builder");
    } else if (kernel->build().no_worker()) {
      entry.error = absl::UnavailableError(kernel->build().error());
    } else if (!kernel->build().error().empty()) {
      entry.trial.result = FailedResult(v1::STATUS_BUILD_ERROR, kernel->build().error());
    } else {
      entry.trial.kernel = *std::move(kernel);
    }
  }
  return true;
}

void Pipeline::Dispatch(int slots, double now, absl::FunctionRef<size_t(size_t task)> room) {
  for (Flight& flight : flights_) {
    slots -= flight.dispatched.has_value();
    if (!flight.builds_started && now >= flight.not_before) Build(flight);
  }
  for (auto flight = flights_.begin(); flight != flights_.end() && slots > 0; ++flight) {
    if (flight->dispatched || !flight->builds_started) continue;
    if (!IsBuilt(*flight)) return;
    const size_t count = room(flight->batch.task);
    if (count == 0) continue;
    if (std::vector<Entry>& all = flight->entries; count < all.size()) {
      Flight rest = {.batch = flight->batch, .attempts = flight->attempts, .builds_started = true};
      std::move(all.begin() + count, all.end(), std::back_inserter(rest.entries));
      all.resize(count);
      flights_.insert(std::next(flight), std::move(rest));
    }
    Measure(*flight, now);
    --slots;
  }
}

void Pipeline::Measure(Flight& flight, double now) {
  flight.dispatched = now;
  std::vector<RunnerInput> inputs;
  std::vector<Entry*> measured;
  for (Entry& entry : flight.entries) {
    if (!entry.trial.kernel || HasVerdict(entry.trial)) continue;
    RunnerInput& input = inputs.emplace_back(flight.batch.input);
    input.set_name(entry.trial.candidate.program.substr(0, 12));
    *input.mutable_kernel() = *entry.trial.kernel;
    measured.push_back(&entry);
  }
  if (inputs.empty()) return;
  absl::StatusOr<RunnerFutures> futures = runner_.Run(inputs);
  if (futures.ok() && (futures->size() != inputs.size() || std::ranges::count(*futures, nullptr))) {
    futures = absl::InvalidArgumentError("it did not give a future for each input");
  }
  for (size_t i = 0; i < measured.size(); ++i) {
    if (futures.ok()) {
      measured[i]->measuring = (*futures)[i];
    } else {
      measured[i]->error = WithContext(futures.status(), "the runner");
      measured[i]->trial.kernel.reset();  // Its artifact may be gone.
    }
  }
}

void Pipeline::TakeResult(Entry& entry) {
  if (!entry.measuring || !entry.measuring->Done()) return;
  absl::StatusOr<RunnerResult> result = std::exchange(entry.measuring, nullptr)->Result();
  entry.error = result.ok() ? Vet(*result) : WithContext(result.status(), "the runner");
  if (entry.error.ok()) entry.trial.result = *std::move(result);
}

// Leaves in flight those that are to be tried again.
Outcome Pipeline::Settle(Flight& flight, double now, bool free) {
  Outcome outcome = {.task = flight.batch.task, .seconds = now - *flight.dispatched};
  absl::Status error;
  for (Entry& entry : flight.entries) {
    const absl::Status own = std::exchange(entry.error, {});
    if (error.ok() || IsLasting(own)) error = own;
  }
  const bool retries = !error.ok() && !IsLasting(error) && flight.attempts < std::ssize(kPauses);
  // Times that are to be compared with each other must come from one attempt.
  const bool spoilt = !error.ok() && flight.batch.input.timing().together();
  for (Entry& entry : std::exchange(flight.entries, {})) {
    Trial& trial = entry.trial;
    if (spoilt && trial.result.status() == v1::STATUS_OK) trial.result.Clear();
    if (HasVerdict(trial)) {
      outcome.trials.push_back(std::move(trial));
    } else if (retries) {
      flight.entries.push_back(std::move(entry));
    }
  }
  if (!retries) {
    outcome.loss = error;
    return outcome;
  }
  flight.not_before = now + kPauses[flight.attempts];
  flight.attempts += !free;
  flight.builds_started = false;
  flight.dispatched.reset();
  return outcome;
}

std::vector<Outcome> Pipeline::Collect(double now, bool free) {
  std::vector<Outcome> outcomes;
  for (Flight& flight : flights_) {
    if (!flight.dispatched) continue;
    std::ranges::for_each(flight.entries, TakeResult);
    const auto waits = [](const Entry& entry) { return entry.measuring != nullptr; };
    if (std::ranges::none_of(flight.entries, waits)) outcomes.push_back(Settle(flight, now, free));
  }
  flights_.remove_if([](const Flight& flight) { return flight.entries.empty(); });
  return outcomes;
}

std::vector<Outcome> Pipeline::Cancel(size_t task, double now) {
  std::vector<Outcome> outcomes;
  for (Flight& flight : flights_) {
    if (flight.batch.task != task) continue;
    flight.stop.request_stop();
    Outcome& outcome = outcomes.emplace_back(task);
    outcome.seconds = now - flight.dispatched.value_or(now);
    for (Entry& entry : flight.entries) {
      TakeResult(entry);
      if (entry.measuring) entry.measuring->Cancel();
      if (HasVerdict(entry.trial)) outcome.trials.push_back(std::move(entry.trial));
    }
  }
  flights_.remove_if([&](const Flight& flight) { return flight.batch.task == task; });
  return outcomes;
}

size_t Pipeline::Pending(size_t task) const {
  size_t count = 0;
  for (const Flight& flight : flights_) {
    if (flight.batch.task == task) count += flight.entries.size();
  }
  return count;
}

bool Pipeline::IsMeasuring(size_t task) const {
  return std::ranges::any_of(flights_, [&](const Flight& flight) {
    return flight.batch.task == task && flight.dispatched;
  });
}

}  // namespace kdyno::search
