// What each decision of a trace is for, which only the steps that use it tell.
#ifndef KDYNO_CORE_SEARCH_MUTATORS_DECISIONS_H_
#define KDYNO_CORE_SEARCH_MUTATORS_DECISIONS_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/op/computation.h"
#include "core/schedule/trace.h"

namespace kdyno::search {

// One with several uses has the last of them.
enum class Use : uint8_t {
  kNone,
  kUnroll,    // A pragma's value, or how far a reduction is unrolled.
  kTileSize,  // Any other size of a split, and other numbers, such as a prefetch's offset.
  kThreads,   // The size of a loop that is bound to threadIdx.
  kLocation,
};

// Stands for `trace[step].decision[position]`.
struct Decision {
  size_t step;
  size_t position;
  Use use = Use::kNone;

  Operand& In(Trace& trace) const { return trace[step].decision[position]; }
  int64_t NumberIn(const Trace& trace) const {
    return std::get<int64_t>(trace[step].decision[position]);
  }
};

// For the traces of one computation. It replays only the first that it sees of each structure.
class DecisionFinder {
 public:
  // `trace` must have all its decisions.
  std::vector<Decision> Find(const Computation& computation, const Trace& trace, Use use);

 private:
  std::map<std::string, std::optional<std::vector<Decision>>> by_structure_;
};

// Exact or not.
bool IsSplit(const Step& step);

// Equal for traces that differ only in their numbers.
std::string StructureOf(const Trace& trace);

}  // namespace kdyno::search

#endif  // KDYNO_CORE_SEARCH_MUTATORS_DECISIONS_H_
