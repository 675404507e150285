#ifndef KDYNO_CORE_CODEGEN_CONVERT_H_
#define KDYNO_CORE_CODEGEN_CONVERT_H_

#include "core/base/dtype.h"
#include "core/codegen/backend.h"
#include "core/codegen/ir.h"

namespace kdyno::codegen {

// Primitive::kCast, of a scalar or a vector. It rounds once, and calls no library.
Value* Convert(Builder& ir, const Backend& backend, Value* value, Dtype from, Dtype to);

}  // namespace kdyno::codegen

#endif  // KDYNO_CORE_CODEGEN_CONVERT_H_
