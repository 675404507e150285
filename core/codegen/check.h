#ifndef KDYNO_CORE_CODEGEN_CHECK_H_
#define KDYNO_CORE_CODEGEN_CHECK_H_

#include "absl/status/status.h"
#include "core/codegen/backend.h"
#include "core/schedule/gpu/gpu_program.h"
#include "core/schedule/program.h"

namespace kdyno::codegen {

// Finds what would stop code from being emitted: a name that is not in scope, a dtype that does not
// fit, a loop that breaks the rules of its type, or an intrinsic that the machine lacks.
absl::Status CheckProgram(const Program& program, const Backend& backend);
absl::Status CheckProgram(const GpuProgram& program, const Backend& backend);

}  // namespace kdyno::codegen

#endif  // KDYNO_CORE_CODEGEN_CHECK_H_
