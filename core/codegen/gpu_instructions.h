#ifndef KDYNO_CORE_CODEGEN_GPU_INSTRUCTIONS_H_
#define KDYNO_CORE_CODEGEN_GPU_INSTRUCTIONS_H_

#include "core/codegen/ir.h"
#include "core/codegen/memory.h"
#include "core/schedule/program.h"

namespace kdyno::codegen {

// As one of LLVM's NVVM intrinsics, between loads and stores of its operands.
void EmitGpuInstruction(Builder& ir, Memory& memory, const GpuInstruction& instruction);

}  // namespace kdyno::codegen

#endif  // KDYNO_CORE_CODEGEN_GPU_INSTRUCTIONS_H_
