#include "worker/cpu/loader/thread_pool.h"

namespace kdyno {
namespace {

template <typename Condition>
void SpinUntil(Condition condition) {
  for (uint32_t spins = 1; !condition(); ++spins) {
#ifdef __x86_64__
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("yield");
#endif
    // In case the thread that it waits for needs this core.
    if (spins % 4096 == 0) std::this_thread::yield();
  }
}

}  // namespace

ThreadPool::ThreadPool(int threads) : size_(threads) {
  for (int thread = 1; thread < threads; ++thread) {
    threads_.emplace_back([this, thread](const std::stop_token& stop) { Work(stop, thread); });
  }
}

int ThreadPool::Launch(Task task, void* data, int tasks) {
  if (busy_.test_and_set(std::memory_order_acquire)) {
    Team alone = {nullptr, tasks > 0 ? tasks : 1};
    for (int index = 0; index < alone.size; ++index) {
      if (task(index, &alone, data) != 0) return -1;
    }
    return 0;
  }
  task_ = task;
  data_ = data;
  team_ = {tasks <= size_ ? &barrier_ : nullptr, tasks > 0 ? tasks : size_};
  failed_.store(false, std::memory_order_relaxed);
  running_.store(size_ - 1, std::memory_order_relaxed);
  launches_.fetch_add(1, std::memory_order_release);
  RunShare(0);
  SpinUntil([&] { return running_.load(std::memory_order_acquire) == 0; });
  const bool failed = failed_.load(std::memory_order_relaxed);
  busy_.clear(std::memory_order_release);
  return failed ? -1 : 0;
}

int ThreadPool::Barrier(Team* team) {
  if (team->size == 1) return 0;
  if (team->barrier == nullptr) return -1;
  BarrierState& state = *static_cast<BarrierState*>(team->barrier);
  const uint64_t passes = state.passes;
  if (++state.waiting == team->size) {
    state.waiting = 0;
    ++state.passes;
  }
  SpinUntil([&] { return state.passes != passes; });
  return 0;
}

void ThreadPool::Work(const std::stop_token& stop, int thread) {
  for (uint64_t served = 0;; ++served) {
    SpinUntil([&] {
      return launches_.load(std::memory_order_acquire) != served || stop.stop_requested();
    });
    if (stop.stop_requested()) return;
    RunShare(thread);
    running_.fetch_sub(1, std::memory_order_release);
  }
}

void ThreadPool::RunShare(int thread) {
  for (int index = thread; index < team_.size; index += size_) {
    if (task_(index, &team_, data_) != 0) failed_.store(true, std::memory_order_relaxed);
  }
}

}  // namespace kdyno
