// It has no constructor and no thread-local storage, which a worker could not load, and it calls
// only what c_library.c lists.
#include "core/export/parallel_for.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
  kMaxThreads = 1024,
  // Bridges the gap between one loop or call and the next, where a sleeper would wake too late.
  kSpinNanoseconds = 1000000,
  kSpinsPerYield = 256,
  // The smallest range is this fraction of a thread's share.
  kRangesPerShare = 16,
};

enum State {
  kIdle,
  kAsleep,   // Idle, and it must be woken.
  kInvited,  // The caller withdraws this if the loop is over before the thread has come.
  kWorking,
  kAwaited,  // Working, and the caller must be woken.
  kDismissed,
};

// A thread's place in the pool. The first is the caller's. Processors fetch cache lines in pairs.
struct Seat {
  _Alignas(128) atomic_int state;
  // What is left of its share of the loop. The share is the same in each call, so its data is in
  // the thread's cache.
  _Atomic int64_t next;
  int64_t end;
  pthread_t thread;
};

static struct {
  // The process of the caller that has the pool, or 0. So a fork's child finds it free.
  _Alignas(128) atomic_int holder;
  pid_t process;  // The one in which the threads exist.
  int helpers;    // They have the seats from 1.

  _Alignas(128) void (*task)(void* closure, int64_t begin, int64_t end);
  void* closure;
  int64_t smallest_range;
  int team;

  struct Seat seats[kMaxThreads];
} pool;

static void Wake(struct Seat* seat) {
  syscall(SYS_futex, &seat->state, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
}

static bool Change(struct Seat* seat, int from, int to) {
  return atomic_compare_exchange_strong(&seat->state, &from, to);
}

static int64_t Now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000000 + time.tv_nsec;
}

static void Relax(void) {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  __builtin_arm_isb(15);
#endif
}

// Waits for a seat to leave a state. If that takes long, changes it to `sleeping` and sleeps.
static void AwaitChange(struct Seat* seat, int state, int sleeping) {
  int64_t deadline = 0;
  for (int spins = 1; seat->state == state; ++spins) {
    Relax();
    if (spins % kSpinsPerYield != 0) continue;
    sched_yield();  // The thread that it waits for may need this core.
    if (deadline == 0) deadline = Now() + kSpinNanoseconds;
    if (Now() < deadline || !Change(seat, state, sleeping)) continue;
    while (seat->state == sleeping) {
      syscall(SYS_futex, &seat->state, FUTEX_WAIT_PRIVATE, sleeping, NULL, NULL, 0);
    }
    return;
  }
}

// Takes half of what is left each time, so that calls are few and the last ones short.
static void RunShare(struct Seat* seat) {
  for (int64_t begin = seat->next; begin < seat->end;) {
    const int64_t left = seat->end - begin;
    const int64_t size = left / 2 < pool.smallest_range ? left : left / 2;
    if (atomic_compare_exchange_weak(&seat->next, &begin, begin + size)) {
      pool.task(pool.closure, begin, begin + size);
      begin = seat->next;
    }
  }
}

// Its own share, then whatever the others have not begun.
static void Work(int index) {
  for (int i = 0; i < pool.team; ++i) RunShare(&pool.seats[(index + i) % pool.team]);
}

static void* Help(void* argument) {
  struct Seat* seat = argument;
  while (seat->state != kDismissed) {
    if (Change(seat, kInvited, kWorking)) {
      Work((int)(seat - pool.seats));
      if (atomic_exchange(&seat->state, kIdle) == kAwaited) Wake(seat);
    }
    AwaitChange(seat, kIdle, kAsleep);
  }
  return NULL;
}

static void Tell(struct Seat* seat, int state) {
  if (atomic_exchange(&seat->state, state) == kAsleep) Wake(seat);
}

static void StartHelpers(int wanted) {
  // The program's signals are for its own threads. Only a fault is for the thread that has it.
  static const int kFaults[] = {SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP};
  sigset_t blocked, before;
  sigfillset(&blocked);
  for (size_t i = 0; i < sizeof kFaults / sizeof *kFaults; ++i) sigdelset(&blocked, kFaults[i]);
  pthread_sigmask(SIG_BLOCK, &blocked, &before);
  for (; pool.helpers < wanted; ++pool.helpers) {
    struct Seat* seat = &pool.seats[pool.helpers + 1];
    seat->state = kIdle;
    if (pthread_create(&seat->thread, NULL, Help, seat) != 0) break;
  }
  pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static bool TakePool(void) {
  const pid_t process = getpid();
  if (atomic_exchange(&pool.holder, process) == process) return false;
  if (pool.process != process) pool.helpers = 0;
  pool.process = process;
  return true;
}

// Before dlclose unmaps the code that they run. The pool stays taken, so a later call, as from
// another destructor, starts no more.
__attribute__((destructor)) static void DismissHelpers(void) {
  if (!TakePool()) return;
  for (int i = 1; i <= pool.helpers; ++i) Tell(&pool.seats[i], kDismissed);
  for (int i = 1; i <= pool.helpers; ++i) pthread_join(pool.seats[i].thread, NULL);
}

static void ShareOut(int64_t count) {
  const int64_t share = count / pool.team;
  pool.smallest_range = share / kRangesPerShare + 1;
  int64_t begin = 0;
  for (int i = 0; i < pool.team; ++i) {
    atomic_store_explicit(&pool.seats[i].next, begin, memory_order_relaxed);
    begin += share + (i < count % pool.team);
    pool.seats[i].end = begin;
  }
}

// Weak, so that the kernels linked into one program share a pool.
__attribute__((weak, visibility("hidden"))) void kdyno_parallel_for(
    void (*task)(void* closure, int64_t begin, int64_t end), void* closure, int64_t count,
    int32_t threads) {
  int team = threads < kMaxThreads ? threads : kMaxThreads;
  if (count < team) team = count > 0 ? (int)count : 0;
  if (team <= 1 || !TakePool()) {
    if (count > 0) task(closure, 0, count);
    return;
  }
  if (pool.helpers < team - 1) StartHelpers(team - 1);
  if (pool.helpers < team - 1) team = pool.helpers + 1;
  pool.task = task;
  pool.closure = closure;
  pool.team = team;
  ShareOut(count);

  for (int i = 1; i < team; ++i) Tell(&pool.seats[i], kInvited);
  Work(0);
  for (int i = 1; i < team; ++i) {
    if (!Change(&pool.seats[i], kInvited, kIdle)) AwaitChange(&pool.seats[i], kWorking, kAwaited);
  }
  atomic_store_explicit(&pool.holder, 0, memory_order_release);
}
