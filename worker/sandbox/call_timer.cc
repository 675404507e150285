#include "worker/sandbox/call_timer.h"

#include <sys/resource.h>
#include <sys/single_threaded.h>

#include <algorithm>
#include <chrono>
#include <span>
#include <string>
#include <utility>

namespace kdyno {
namespace {

using Clock = std::chrono::steady_clock;

double Seconds(Clock::duration duration) { return std::chrono::duration<double>(duration).count(); }

// Arm's counter ticks as seldom as every 52 ns, so a short call can seem to take no time.
double TickSeconds() {
#ifdef __aarch64__
  uint64_t hertz;
  asm("mrs %0, cntfrq_el0" : "=r"(hertz));
  if (hertz != 0) return 1 / static_cast<double>(hertz);
#endif
  return 1e-9;
}

struct Usage {
  double cpu_seconds;
  int64_t preemptions;
  int64_t peak_resident_bytes;
};

Usage UsageSoFar() {
  rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  const auto seconds = [](const timeval& time) {
    return static_cast<double>(time.tv_sec) + 1e-6 * static_cast<double>(time.tv_usec);
  };
  return {seconds(usage.ru_utime) + seconds(usage.ru_stime), usage.ru_nivcsw,
          usage.ru_maxrss * 1024};
}

}  // namespace

int64_t PeakResidentBytes() { return UsageSoFar().peak_resident_bytes; }

absl::StatusOr<SandboxReply> CallTimer::Run(const CallRequest& request) {
  SandboxReply reply;
  arguments_.Watch(request.watch);
  const Usage before = UsageSoFar();
  Clock::now();  // Brings the clock's own code and data into the caches.
  const std::optional<double> seconds = request.calls > 1 && request.restore.any()
                                            ? TimeWithRestores(request.calls, request.restore)
                                            : TimeInARow(request.calls);
  if (!seconds) return kernel_.LastError();
  if (!__libc_single_threaded) {
    reply.has_checksum = true;
    reply.checksum = arguments_.ChecksumOfWritable();
  }
  const Usage after = UsageSoFar();
  reply.seconds = std::max(*seconds, TickSeconds());
  reply.preempted = after.preemptions > before.preemptions &&
                    after.cpu_seconds - before.cpu_seconds < 0.9 * *seconds;
  reply.peak_resident_bytes = after.peak_resident_bytes;
  reply.written = arguments_.EndWatch();
  return reply;
}

std::optional<double> CallTimer::TimeInARow(int64_t calls) {
  uint64_t done = calls_done_.load(std::memory_order_relaxed);
  const Clock::time_point start = Clock::now();
  for (int64_t call = 0; call < calls; ++call) {
    if (!kernel_.Call()) [[unlikely]]
      return std::nullopt;
    calls_done_.store(++done, std::memory_order_relaxed);
  }
  return Seconds(Clock::now() - start);
}

std::optional<double> CallTimer::TimeWithRestores(int64_t calls, const ArgumentSet& restore) {
  std::vector<std::pair<std::span<char>, std::string>> backups;
  for (size_t i = 0; i < arguments_.size(); ++i) {
    const std::span<char> elements = arguments_.ElementsOf(i);
    if (restore[i]) backups.emplace_back(elements, std::string(elements.begin(), elements.end()));
  }
  // Each call needs its own readings of the clock. Their cost is measured alongside, and taken off.
  Clock::duration total{0};
  Clock::duration reading = Clock::duration::max();
  for (int64_t call = 0; call < calls; ++call) {
    for (const auto& [elements, backup] : backups) std::ranges::copy(backup, elements.begin());
    const Clock::time_point before = Clock::now();
    const Clock::time_point start = Clock::now();
    if (!kernel_.Call()) [[unlikely]]
      return std::nullopt;
    total += Clock::now() - start;
    reading = std::min(reading, start - before);
    calls_done_.fetch_add(1, std::memory_order_relaxed);
  }
  return Seconds(total - calls * reading);
}

}  // namespace kdyno
