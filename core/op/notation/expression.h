// The value of a stage, from its syntax.
#ifndef KDYNO_CORE_OP_NOTATION_EXPRESSION_H_
#define KDYNO_CORE_OP_NOTATION_EXPRESSION_H_

#include "absl/status/statusor.h"
#include "core/op/notation/scope.h"
#include "core/op/notation/syntax.h"
#include "core/op/notation/value.h"

namespace kdyno::notation {

// Refuses a read that it cannot show to be in bounds.
absl::StatusOr<Value> ValueOf(const Syntax& syntax, Scope& scope);

// The dtype that a name or a parameter stands for.
absl::StatusOr<Dtype> DtypeNamed(std::string_view name, const Scope& scope);

}  // namespace kdyno::notation

#endif  // KDYNO_CORE_OP_NOTATION_EXPRESSION_H_
