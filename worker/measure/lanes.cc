#include "worker/measure/lanes.h"

#include <utility>

namespace kdyno {

Lanes::Lanes(int count, Measure measure) : measure_(std::move(measure)) {
  for (int lane = 0; lane < count; ++lane) threads_.emplace_back([this] { RunLane(); });
}

Lanes::~Lanes() {
  {
    const MutexLock lock(mutex_);
    stopping_ = true;
  }
  changed_.NotifyAll();
  threads_.clear();
}

RunnerFutures Lanes::Add(std::span<const RunnerInput> inputs) {
  if (inputs.empty()) return {};
  Group group = {.inputs = {inputs.begin(), inputs.end()}};
  while (group.futures.size() < inputs.size())
    group.futures.push_back(std::make_shared<SettableFuture>());
  RunnerFutures futures(group.futures.begin(), group.futures.end());
  const MutexLock lock(mutex_);
  waiting_.push_back(std::move(group));
  changed_.NotifyAll();
  return futures;
}

void Lanes::RunLane() {
  while (const std::optional<Group> group = TakeGroup()) {
    absl::StatusOr<std::vector<RunnerResult>> results = measure_(group->inputs, [&](size_t input) {
      const MutexLock lock(mutex_);
      return stopping_ || group->futures[input]->cancel_requested();
    });
    for (size_t i = 0; i < group->futures.size(); ++i) {
      if (results.ok()) {
        group->futures[i]->Set(std::move((*results)[i]));
      } else {
        group->futures[i]->Set(results.status());
      }
    }
  }
}

// When stopping, the groups that wait are still taken, and end at once as cancelled.
std::optional<Lanes::Group> Lanes::TakeGroup() {
  const MutexLock lock(mutex_);
  while (waiting_.empty() && !stopping_) changed_.Wait(mutex_);
  if (waiting_.empty()) return std::nullopt;
  Group group = std::move(waiting_.front());
  waiting_.pop_front();
  return group;
}

}  // namespace kdyno
