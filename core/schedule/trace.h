// A schedule as data: the steps that made it, and the decisions that were drawn on the way.
#ifndef KDYNO_CORE_SCHEDULE_TRACE_H_
#define KDYNO_CORE_SCHEDULE_TRACE_H_

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace kdyno {

// Stands for a value that an earlier step drew, so that it follows a change of that decision.
struct Sampled {
  int64_t position;  // Among all the values drawn in the trace, from 0.

  bool operator==(const Sampled&) const = default;
};

// A number, or the name of a stage, a loop or anything else.
using Operand = std::variant<int64_t, std::string, Sampled>;

// One call of a Schedule's primitive.
struct Step {
  // Its name in snake case, such as "cache_read".
  std::string primitive;
  // Its arguments, in order, with lists spread out.
  std::vector<Operand> operands = {};
  // What a step that samples has drawn. If empty, replay draws anew.
  std::vector<Operand> decision = {};

  bool operator==(const Step&) const = default;
};

using Trace = std::vector<Step>;

// Such as `split(c.i, $0, 6)`.
std::string ToString(const Step& step);

// A line for each step. One that samples reads `$0 = sample_tile_sizes(c.i, 8) -> 6`.
std::string ToString(const Trace& trace);

}  // namespace kdyno

#endif  // KDYNO_CORE_SCHEDULE_TRACE_H_
