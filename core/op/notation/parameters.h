// The fields that a definition takes.
#ifndef KDYNO_CORE_OP_NOTATION_PARAMETERS_H_
#define KDYNO_CORE_OP_NOTATION_PARAMETERS_H_

#include <vector>

#include "absl/status/statusor.h"
#include "core/op/field.h"
#include "core/op/notation/source.h"
#include "core/op/notation/syntax.h"

namespace kdyno::notation {

// Adds the inputs and the parameters that a definition leaves unsaid:
// - with no `input`, each tensor that is read but not computed is one, shaped by its first read;
// - each unknown name in an input's shape is a parameter.
absl::Status DeclareImplicitly(Definition& definition, const Source& source);

// One for each parameter, in order.
absl::StatusOr<std::vector<Field>> FieldsOf(const Definition& definition, const Source& source);

}  // namespace kdyno::notation

#endif  // KDYNO_CORE_OP_NOTATION_PARAMETERS_H_
