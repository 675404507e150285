#include "server/tuning/build_cores.h"

#include <chrono>
#include <utility>

#include "core/base/cpus.h"
#include "core/base/pause.h"

namespace kdyno {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kPoll(2);
// How long a build gives way.
constexpr std::chrono::milliseconds kDeference(250);
// Long enough for a group of slow kernels, which holds its cores throughout.
constexpr std::chrono::minutes kPatience(5);

}  // namespace

BuildCores::BuildCores(std::vector<int> cpus, std::filesystem::path cpu_folder)
    : cpus_(std::move(cpus)), cpu_folder_(std::move(cpu_folder)) {}

absl::Status BuildCores::Run(absl::FunctionRef<void(int)> work, const std::stop_token& stop) {
  std::optional<CoreLease> lease = Acquire(stop);
  if (!lease) return Interrupted();
  const int cpu = lease->cpus().front();
  const std::vector<int> before = AllowedCpus();
  // It fails if the core was taken from this process, which then cannot disturb anything there.
  PinThisThread(lease->cpus()).IgnoreError();
  work(cpu);
  // Otherwise it would next wake up on this core, whatever is being timed there.
  PinThisThread(before).IgnoreError();
  lease.reset();

  const MutexLock lock(mutex_);
  taken_.erase(cpu);
  changed_.NotifyAll();
  return absl::OkStatus();
}

std::optional<CoreLease> BuildCores::Acquire(const std::stop_token& stop) {
  const std::stop_callback wake(stop, [this] {
    const MutexLock lock(mutex_);
    changed_.NotifyAll();
  });
  {
    const MutexLock lock(mutex_);
    line_.push_back(&wake);
    while (!stop.stop_requested() && (line_.front() != &wake || taken_.size() == cpus_.size())) {
      changed_.Wait(mutex_);
    }
  }
  std::optional<CoreLease> lease = Seek(stop);
  const MutexLock lock(mutex_);
  if (lease) taken_.insert(lease->cpus().front());
  line_.remove(&wake);
  changed_.NotifyAll();
  return lease;
}

std::optional<CoreLease> BuildCores::Seek(const std::stop_token& stop) {
  const Clock::time_point start = Clock::now();
  while (!stop.stop_requested()) {
    std::vector<int> open = cpus_;
    {
      const MutexLock lock(mutex_);
      for (const int cpu : taken_) std::erase(open, cpu);
    }
    const auto another_is_open = [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
      return taken_.size() + open.size() < cpus_.size();
    };
    const bool in_line = Clock::now() - start > kDeference;
    CoreLease lease = CoreLease::Acquire(open, 1,
                                         {.patience = in_line ? kPatience : std::chrono::minutes(0),
                                          .give_up =
                                              [&] {
                                                const MutexLock lock(mutex_);
                                                return stop.stop_requested() || another_is_open();
                                              },
                                          .cpu_folder = cpu_folder_});
    if (lease.exclusive() || Clock::now() - start > kPatience) return lease;
    const MutexLock lock(mutex_);
    if (!another_is_open()) changed_.WaitUntil(mutex_, Clock::now() + kPoll);
  }
  return std::nullopt;
}

}  // namespace kdyno
