#ifndef KDYNO_CORE_SEARCH_TUNER_MEMORIES_H_
#define KDYNO_CORE_SEARCH_TUNER_MEMORIES_H_

#include <cstddef>
#include <deque>
#include <vector>

#include "core/search/model/cost_model.h"
#include "core/search/tuner/proposer.h"

namespace kdyno::search {

// Stored records, which a search studies a few at a time so that it starts at once.
class Memories {
 public:
  // Takes the outset's records, and puts the most telling first.
  Memories(Outset& outset, Random& random);

  // Of the workload's own.
  const std::vector<Recalled>& fastest() const { return fastest_; }

  // The best traces of the nearest other shapes, where they can be carried over.
  std::vector<Trace> WarmStarts(const Computation& computation) const;

  // Teaches the model one more record. False if none is left.
  bool Teach(CostModel& model, const Machine& machine);

 private:
  std::vector<Recalled> fastest_;
  std::vector<Trace> nearest_;
  std::deque<Recalled> untaught_;
};

// What the model knows a workload by.
inline std::string KeyOf(const Workload& workload) {
  return workload.spelling + "\n" + workload.definition;
}

}  // namespace kdyno::search

#endif  // KDYNO_CORE_SEARCH_TUNER_MEMORIES_H_
