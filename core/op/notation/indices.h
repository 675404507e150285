// Subscripts, extents and conditions on indices, from their syntax.
#ifndef KDYNO_CORE_OP_NOTATION_INDICES_H_
#define KDYNO_CORE_OP_NOTATION_INDICES_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "core/op/index.h"
#include "core/op/notation/bounds.h"
#include "core/op/notation/scope.h"
#include "core/op/notation/syntax.h"

namespace kdyno::notation {

// Whether it is made only of integers, sizes and indices.
bool IsIndex(const Syntax& syntax, const Scope& scope);

// Refuses what could overflow.
absl::StatusOr<Index> IndexOf(const Syntax& syntax, const Scope& scope);

// A constant from 1 to kMaxExtent.
absl::StatusOr<Dimension> DimensionOf(const Syntax& syntax, const Scope& scope);

// Whether it only compares indices.
bool IsIndexCondition(const Syntax& syntax, const Scope& scope);

// Where an index condition is true, and where it is false.
struct Regions {
  Alternatives holds;
  Alternatives fails;
};
absl::StatusOr<Regions> RegionsOf(const Syntax& syntax, const Scope& scope);

}  // namespace kdyno::notation

#endif  // KDYNO_CORE_OP_NOTATION_INDICES_H_
