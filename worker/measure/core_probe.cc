#include "worker/measure/core_probe.h"

#include <time.h>

#include <array>
#include <cstdint>

namespace kdyno {
namespace {

constexpr uint64_t kAnswer = 0xf9c44f08e3362861;

double ThreadSeconds() {
  timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec + time.tv_nsec * 1e-9;
}

// Through the multiplier, the first cache and the floating-point unit, where nothing is rounded.
uint64_t Churn(uint64_t state) {
  std::array<uint64_t, 512> table = {};
  for (int step = 0; step < 8192; ++step) {
    state = state * 6364136223846793005 + 1442695040888963407;
    const size_t place = state >> 55;
    table[place] ^= state;
    state += (table[(place + 1) % table.size()] >> 7) +
             static_cast<int64_t>(static_cast<double>(state >> 40) * 3 + 1);
  }
  return state;
}

}  // namespace

absl::StatusOr<double> ProbeCore() {
  // Otherwise the compiler could do the work, or move it past a reading of the clock.
  volatile uint64_t state = 1;
  const double start = ThreadSeconds();
  state = Churn(state);
  const double seconds = ThreadSeconds() - start;
  if (state != kAnswer) return absl::DataLossError("a wrong answer");
  return seconds;
}

}  // namespace kdyno
