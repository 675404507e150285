#include "core/export/parallel_for.h"

#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <functional>
#include <thread>
#include <vector>

#include "gtest/gtest.h"

namespace kdyno {
namespace {

using Body = std::function<void(int64_t begin, int64_t end)>;
using Clock = std::chrono::steady_clock;

void ParallelFor(int64_t count, int threads, Body body) {
  kdyno_parallel_for(
      [](void* closure, int64_t begin, int64_t end) { (*static_cast<Body*>(closure))(begin, end); },
      &body, count, threads);
}

// The counts are plain, so ThreadSanitizer also checks that the caller sees what the tasks wrote.
bool CoversOnce(int64_t count, int threads) {
  std::vector<int> visits(count);
  ParallelFor(count, threads, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) ++visits.at(i);
  });
  return std::ranges::count(visits, 1) == count;
}

bool Await(const std::function<bool()>& condition) {
  const Clock::time_point deadline = Clock::now() + std::chrono::seconds(30);
  while (!condition() && Clock::now() < deadline) std::this_thread::yield();
  return condition();
}

bool RunsAtOnce(int threads) {
  std::atomic<int> arrived = 0, met = 0;
  ParallelFor(threads, threads, [&](int64_t, int64_t) {
    ++arrived;
    met += Await([&] { return arrived == threads; });
  });
  return met == threads;
}

bool HoldsInAFork(const std::function<bool()>& check) {
  const pid_t child = fork();
  if (child == 0) _exit(check() ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0;
}

TEST(ParallelFor, CoversEachIterationOnce) {
  for (const int threads : {-1, 1, 2, 3, 8}) {
    for (const int64_t count : {0, 1, 2, 3, 7, 33, 1000, 100'003}) {
      EXPECT_TRUE(CoversOnce(count, threads)) << count << " on " << threads;
    }
  }
}

TEST(ParallelFor, WakesThreadsThatSleep) {
  for (int round = 0; round < 3; ++round) {
    EXPECT_TRUE(RunsAtOnce(4));
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
}

TEST(ParallelFor, OthersTakeOverTheShareOfAThreadThatIsStuck) {
  std::atomic<int64_t> done = 0;
  ParallelFor(1000, 2, [&](int64_t begin, int64_t end) {
    if (begin == 0) {
      EXPECT_LT(end, 500);
      EXPECT_TRUE(Await([&] { return done == 1000 - end; }));
    }
    done += end - begin;
  });
}

TEST(ParallelFor, WaitsForAThreadThatIsSlow) {
  const std::thread::id caller = std::this_thread::get_id();
  std::atomic<int> arrived = 0, finished = 0;
  ParallelFor(2, 2, [&](int64_t, int64_t) {
    ++arrived;
    Await([&] { return arrived == 2; });
    if (std::this_thread::get_id() != caller) usleep(20'000);
    ++finished;
  });
  EXPECT_EQ(finished, 2);
}

TEST(ParallelFor, ServesSeveralCallersAtOnce) {
  std::vector<std::jthread> callers(4);
  for (std::jthread& caller : callers) {
    caller = std::jthread([] {
      for (int call = 0; call < 2000; ++call) ASSERT_TRUE(CoversOnce(50, 2 + call % 3));
    });
  }
}

#if __has_feature(thread_sanitizer)
#define KDYNO_SKIP_IF_FORKS_LACK_THREADS() GTEST_SKIP() << "ThreadSanitizer forbids them"
#else
#define KDYNO_SKIP_IF_FORKS_LACK_THREADS()
#endif

TEST(ParallelFor, AForkStartsItsOwnThreadsEvenIfThePoolWasInUse) {
  KDYNO_SKIP_IF_FORKS_LACK_THREADS();
  ASSERT_TRUE(RunsAtOnce(3));
  const auto check = [] { return RunsAtOnce(3) && CoversOnce(1000, 3); };
  EXPECT_TRUE(HoldsInAFork(check));
  ParallelFor(2, 2, [&](int64_t, int64_t) { EXPECT_TRUE(HoldsInAFork(check)); });
}

TEST(ParallelFor, DoesWithoutThreadsThatCannotBeStarted) {
  KDYNO_SKIP_IF_FORKS_LACK_THREADS();
  EXPECT_TRUE(HoldsInAFork([] {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    const auto set_stack = [&](size_t bytes) {
      pthread_attr_setstacksize(&attributes, bytes);
      return pthread_setattr_default_np(&attributes) == 0;
    };
    return set_stack(size_t{1} << 60) && CoversOnce(1000, 4) && set_stack(1 << 20) && RunsAtOnce(4);
  }));
}

}  // namespace
}  // namespace kdyno
