// Works out the numbers that a Plan leaves open: regions, extents, subscripts and buffers.
#ifndef KDYNO_CORE_SCHEDULE_NEST_H_
#define KDYNO_CORE_SCHEDULE_NEST_H_

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "core/schedule/plan.h"
#include "core/schedule/program.h"
#include "core/schedule/region.h"

namespace kdyno {

// A stage in its place. Its Vars have qualified names.
struct Nest {
  // From an index in terms of the stage's axes.
  Index InLoops(Index index) const;

  std::vector<std::string> enclosing;  // Other stages' loops around it, outermost first.
  Region region;                       // What it computes each time.

  std::map<std::string, int64_t> extents;  // Of each IterVar.
  std::vector<Var> loops;
  Substitution axes;  // Each axis, in terms of loops.
  // For each fusion of whole axes: their flat index, and the same in terms of loops.
  std::vector<std::pair<Index, Index>> fusions;

  // An iteration has an element where the first hold, and a term for it where the second do too.
  Conditions element_guards;
  Conditions term_guards;

  // The buffer holds `region`, or after StoreAt all the regions of the loops in between.
  Region stored;
  std::map<std::string, int64_t> stored_extents;
  Buffer buffer;
  // Where they fail, an earlier iteration has stored the region.
  Conditions first_time;
};

// The nest of a stage that computes `region`, with nothing around it.
Nest NestOver(const StagePlan& stage, const Region& region);

// One for each stage. Refuses a location that is not around every reader.
absl::StatusOr<std::vector<Nest>> InferNests(const Plan& plan);

// Where an element of the stage's tensor lies in its buffer.
std::vector<Index> BufferSubscripts(const StagePlan& stage, const Nest& nest,
                                    const std::vector<Index>& subscripts);

}  // namespace kdyno

#endif  // KDYNO_CORE_SCHEDULE_NEST_H_
