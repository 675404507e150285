#ifndef KDYNO_CORE_CODEGEN_STATEMENTS_H_
#define KDYNO_CORE_CODEGEN_STATEMENTS_H_

#include <string_view>

#include "core/codegen/backend.h"
#include "core/schedule/program.h"
#include "llvm/IR/Module.h"

namespace kdyno::codegen {

inline constexpr std::string_view kParallelFor = "kdyno_parallel_for";

// Adds the function `entry` to `module`. The program must have passed CheckProgram.
void EmitProgram(const Program& program, const Backend& backend, std::string_view entry,
                 llvm::Module& module);

}  // namespace kdyno::codegen

#endif  // KDYNO_CORE_CODEGEN_STATEMENTS_H_
