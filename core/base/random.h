#ifndef KDYNO_CORE_BASE_RANDOM_H_
#define KDYNO_CORE_BASE_RANDOM_H_

#include <cstdint>
#include <numeric>
#include <random>
#include <span>

namespace kdyno {

// Seeded random numbers that are the same on every machine. The standard fixes its engines' output
// but not its distributions', and Abseil's differ between runs on purpose.
class Random {
 public:
  explicit Random(uint64_t seed) : engine_(seed) {}

  uint64_t Bits() { return engine_(); }

  // In [low, high).
  double Uniform(double low, double high) {
    return low + (high - low) * (static_cast<double>(Bits() >> 11) * 0x1p-53);
  }

  // In [0, count). The bias is negligible for counts far below 2^64.
  int64_t Below(uint64_t count) { return static_cast<int64_t>(Bits() % count); }

  // A position among `weights`, each as likely as it is heavy.
  size_t Weighted(std::span<const int64_t> weights) {
    int64_t rest = Below(std::accumulate(weights.begin(), weights.end(), int64_t{0}));
    size_t position = 0;
    while (rest >= weights[position]) rest -= weights[position++];
    return position;
  }

  double Sign() { return Bits() & 1 ? -1 : 1; }

 private:
  std::mt19937_64 engine_;
};

}  // namespace kdyno

#endif  // KDYNO_CORE_BASE_RANDOM_H_
