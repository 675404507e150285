#include "core/search/tuner/crew.h"

namespace kdyno::search {

void Bell::Ring() {
  const MutexLock lock(mutex_);
  rung_ = true;
  rings_.NotifyAll();
}

void Bell::Wait(std::chrono::milliseconds longest) {
  const auto deadline = std::chrono::steady_clock::now() + longest;
  const MutexLock lock(mutex_);
  while (!rung_ && rings_.WaitUntil(mutex_, deadline)) continue;
  rung_ = false;
}

Crew::Crew(int threads, Bell& bell) {
  for (int i = 0; i < threads; ++i) {
    threads_.emplace_back([this, &bell] {
      while (absl::AnyInvocable<void()> job = Next()) {
        job();
        bell.Ring();
      }
    });
  }
}

Crew::~Crew() {
  const MutexLock lock(mutex_);
  leaving_ = true;
  changed_.NotifyAll();
}

absl::AnyInvocable<void()> Crew::Next() {
  const MutexLock lock(mutex_);
  while (jobs_.empty() && !leaving_) changed_.Wait(mutex_);
  if (leaving_) return nullptr;
  absl::AnyInvocable<void()> job = std::move(jobs_.front());
  jobs_.pop_front();
  return job;
}

}  // namespace kdyno::search
