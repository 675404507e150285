// A read of a tensor, from its syntax.
#ifndef KDYNO_CORE_OP_NOTATION_READ_H_
#define KDYNO_CORE_OP_NOTATION_READ_H_

#include <span>

#include "absl/status/statusor.h"
#include "core/op/notation/bounds.h"
#include "core/op/notation/scope.h"
#include "core/op/notation/syntax.h"
#include "core/op/notation/value.h"

namespace kdyno::notation {

// Refuses it unless it is in bounds wherever all of `facts` hold.
absl::StatusOr<Value> ReadOf(const Syntax& syntax, std::span<const Alternatives> facts,
                             Scope& scope);

// The tensor that it reads, which must have one dimension for each subscript.
absl::StatusOr<const KnownTensor*> TensorOf(const Syntax& read, const Scope& scope);

}  // namespace kdyno::notation

#endif  // KDYNO_CORE_OP_NOTATION_READ_H_
