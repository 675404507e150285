// Finds a stage's indices and their extents.
#ifndef KDYNO_CORE_OP_NOTATION_AXES_H_
#define KDYNO_CORE_OP_NOTATION_AXES_H_

#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/op/notation/scope.h"
#include "core/op/notation/syntax.h"

namespace kdyno::notation {

struct Axis {
  std::string_view name;
  Dimension dimension;
};

// Those on the left, then those after `for`, then the others in the order of their first use.
absl::StatusOr<std::vector<Axis>> AxesOf(const StageSyntax& stage, const Scope& scope);

}  // namespace kdyno::notation

#endif  // KDYNO_CORE_OP_NOTATION_AXES_H_
