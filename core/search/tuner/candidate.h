#ifndef KDYNO_CORE_SEARCH_TUNER_CANDIDATE_H_
#define KDYNO_CORE_SEARCH_TUNER_CANDIDATE_H_

#include <optional>
#include <string>

#include "core/codegen/machine.h"
#include "core/op/computation.h"
#include "core/schedule/trace.h"
#include "core/search/model/features.h"

namespace kdyno::search {

// A schedule that might be measured.
struct Candidate {
  // Nothing if it does not lower, or is beyond a GPU's threads, shared memory or registers. A trace
  // that passes may still be refused by a replay.
  static std::optional<Candidate> Of(Trace trace, const Computation& computation,
                                     const Machine& machine);

  Trace trace;
  std::string program;  // The digest of its loops.
  Features features;
};

// Another shape's trace, with its sizes cut down to this computation's. Nothing if a step is
// refused.
std::optional<Trace> CarryOver(const Trace& trace, const Computation& computation);

// How unlike their shapes are: 0 for equal ones, and 1 more for each extent that doubles.
double Distance(const Computation& a, const Computation& b);

}  // namespace kdyno::search

#endif  // KDYNO_CORE_SEARCH_TUNER_CANDIDATE_H_
