// Decides whether conditions on indices can hold together, which is how reads are shown in bounds.
#ifndef KDYNO_CORE_OP_NOTATION_BOUNDS_H_
#define KDYNO_CORE_OP_NOTATION_BOUNDS_H_

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "core/op/index.h"

namespace kdyno::notation {

// A disjunction: it holds where any element does.
using Alternatives = std::vector<Conditions>;

// A bound on the size of `index`, and of every partial sum of its terms.
double MagnitudeOf(const Index& index);

struct Solution {
  enum class Kind : uint8_t { kNone, kFound, kUnknown };

  Kind kind;
  // If found, a value for each variable that matters. The others may be 0.
  std::map<std::string, int64_t> values = {};
};

// Looks for values at which `goal` is at least 0 and all of `facts` hold. Its work is taken from
// `budget`, and the answer is exact unless that runs out.
Solution Solve(const Index& goal, std::span<const Alternatives> facts, int64_t& budget);

}  // namespace kdyno::notation

#endif  // KDYNO_CORE_OP_NOTATION_BOUNDS_H_
