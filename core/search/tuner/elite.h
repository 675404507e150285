#ifndef KDYNO_CORE_SEARCH_TUNER_ELITE_H_
#define KDYNO_CORE_SEARCH_TUNER_ELITE_H_

#include <algorithm>
#include <cstddef>
#include <deque>
#include <string>
#include <vector>

#include "core/base/random.h"
#include "core/search/tuner/proposer.h"

namespace kdyno::search {

// The measured schedules that are worth breeding from.
class Elite {
 public:
  // `seconds` is 0 for one that failed.
  void Add(const Trace& trace, double seconds);
  void AddBatch(const std::vector<Measured>& batch);

  bool empty() const { return members_.empty(); }
  const Trace& Choose(Random& random) const;

 private:
  struct Member {
    Trace trace;
    std::string structure;
    double seconds;
  };

  std::vector<Member> members_;  // The fastest first.
  std::deque<Trace> leaders_;    // Of the latest batches.
};

// The lesser of two draws, which favours the front.
inline size_t EarlyPosition(size_t count, Random& random) {
  return std::min({random.Below(count), random.Below(count)});
}

}  // namespace kdyno::search

#endif  // KDYNO_CORE_SEARCH_TUNER_ELITE_H_
