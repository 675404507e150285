#ifndef KDYNO_CORE_SEARCH_TUNER_CREW_H_
#define KDYNO_CORE_SEARCH_TUNER_CREW_H_

#include <chrono>
#include <deque>
#include <future>
#include <thread>
#include <utility>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "core/base/mutex.h"

namespace kdyno::search {

// Wakes a thread that waits for any of several things. Thread-safe.
class Bell {
 public:
  void Ring();
  // Returns at once if it has rung since the last wait.
  void Wait(std::chrono::milliseconds longest);

 private:
  Mutex mutex_;
  CondVar rings_;
  bool rung_ ABSL_GUARDED_BY(mutex_) = false;
};

// Threads that take jobs in order, and ring a bell after each. Thread-safe.
class Crew {
 public:
  Crew(int threads, Bell& bell);
  // Waits for the jobs that have begun, and drops the others.
  ~Crew();

  template <typename Job>
  auto Start(Job job) {
    std::packaged_task<decltype(job())()> task(std::move(job));
    auto future = task.get_future();
    const MutexLock lock(mutex_);
    jobs_.emplace_back(std::move(task));
    changed_.NotifyAll();
    return future;
  }

 private:
  // Null once it is time to leave.
  absl::AnyInvocable<void()> Next();

  Mutex mutex_;
  CondVar changed_;
  std::deque<absl::AnyInvocable<void()>> jobs_ ABSL_GUARDED_BY(mutex_);
  bool leaving_ ABSL_GUARDED_BY(mutex_) = false;
  std::vector<std::jthread> threads_;
};

template <typename T>
bool IsReady(const std::future<T>& future) {
  return future.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

}  // namespace kdyno::search

#endif  // KDYNO_CORE_SEARCH_TUNER_CREW_H_
