// Each primitive by the name that a trace knows it by, with the operands that it takes.
#ifndef KDYNO_CORE_SCHEDULE_PRIMITIVE_TABLE_H_
#define KDYNO_CORE_SCHEDULE_PRIMITIVE_TABLE_H_

#include <cstddef>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/random.h"
#include "core/schedule/plan.h"
#include "core/schedule/primitives.h"
#include "core/schedule/sampling.h"
#include "core/schedule/trace.h"

namespace kdyno::primitives {

// Its operands' types are spelled with `s` for a name and `n` for a number: those in `first`, and
// then those in `more` up to `most` times.
struct PrimitiveSpec {
  std::string_view name;
  std::string_view usage;
  std::string_view first;
  std::string_view more;
  size_t most;
  Made (*change)(Plan&, const Operands&) = nullptr;
  Made (*sample)(const Plan&, const Operands&, Decision, Random*) = nullptr;
};

// The error lists what there is.
absl::StatusOr<const PrimitiveSpec*> FindPrimitive(std::string_view name);

// Puts what was `drawn` in the place of each Sampled, and refuses operands of other types.
absl::StatusOr<Operands> Resolve(const PrimitiveSpec& spec, std::vector<Operand> operands,
                                 const std::vector<Operand>& drawn);

}  // namespace kdyno::primitives

#endif  // KDYNO_CORE_SCHEDULE_PRIMITIVE_TABLE_H_
