// From a module of IR to its text, its assembly or an object.
#ifndef KDYNO_CORE_CODEGEN_PIPELINE_H_
#define KDYNO_CORE_CODEGEN_PIPELINE_H_

#include <string>

#include "absl/status/statusor.h"
#include "core/codegen/compile.h"
#include "core/codegen/machine.h"
#include "llvm/IR/Module.h"
#include "llvm/Target/TargetMachine.h"

namespace kdyno::codegen {

// It belongs to this thread, which keeps it for later calls.
absl::StatusOr<llvm::TargetMachine*> TargetMachineFor(const Machine& machine);

absl::StatusOr<std::string> RunPipeline(llvm::Module& module, llvm::TargetMachine& machine,
                                        CodeFormat format);

}  // namespace kdyno::codegen

#endif  // KDYNO_CORE_CODEGEN_PIPELINE_H_
