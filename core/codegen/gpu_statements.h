#ifndef KDYNO_CORE_CODEGEN_GPU_STATEMENTS_H_
#define KDYNO_CORE_CODEGEN_GPU_STATEMENTS_H_

#include <string_view>

#include "core/codegen/backend.h"
#include "core/schedule/gpu/gpu_program.h"
#include "llvm/IR/Module.h"

namespace kdyno::codegen {

// Adds the kernel `entry` to `module`, for one of the launches of a program that has passed
// CheckProgram.
void EmitLaunch(const GpuProgram& program, const GpuLaunch& launch, const Backend& backend,
                std::string_view entry, llvm::Module& module);

}  // namespace kdyno::codegen

#endif  // KDYNO_CORE_CODEGEN_GPU_STATEMENTS_H_
