// What a program does, statement by statement, worked out from its loops without running it.
#ifndef KDYNO_CORE_SEARCH_MODEL_PROFILE_H_
#define KDYNO_CORE_SEARCH_MODEL_PROFILE_H_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/schedule/program.h"

namespace kdyno::search {

// A statement, with the loops around it.
struct Site {
  struct Level {
    IterType type;
    double trips;  // On average, over the times that the loop reaches this statement.
  };

  // One of its reads, or its write.
  struct Access {
    // The cache lines, in bytes, that it touches in one run of the levels from `level` inwards.
    double Footprint(size_t level, const std::vector<Level>& levels) const;

    std::vector<double> strides;  // In bytes, for each level. Zero exactly if it is not used.
    int64_t element_bytes;
    int64_t dense_bytes;  // What one execution touches: more than an element in an intrinsic.
    int64_t buffer_bytes;
    bool temporary;
  };

  // How often it runs, counting each lane of a vectorized loop.
  double Executions() const;

  std::vector<Level> levels;     // Outermost first.
  std::vector<Access> accesses;  // The write first. Reading that same element is `accumulates`.
  int operations = 0;            // A multiply-add is one. None in a copy.
  bool accumulates = false;
  bool intrinsic = false;
  bool guarded = false;  // By a condition that is tested for each element or vector.
};

struct Profile {
  std::vector<Site> sites;
  double prefetches = 0;  // How many are run.
  double temporary_bytes = 0;
  double statements = 0;  // In the code, once unrolled.
};

Profile ProfileOf(const Program& program);

}  // namespace kdyno::search

#endif  // KDYNO_CORE_SEARCH_MODEL_PROFILE_H_
