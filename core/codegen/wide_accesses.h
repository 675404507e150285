#ifndef KDYNO_CORE_CODEGEN_WIDE_ACCESSES_H_
#define KDYNO_CORE_CODEGEN_WIDE_ACCESSES_H_

#include "llvm/IR/Module.h"
#include "llvm/Target/TargetMachine.h"

namespace kdyno::codegen {

// Merges a GPU thread's neighbouring loads, and stores, into vectors. Left to itself, LLVM's back
// end would also round three loads up to four, and so read past the end of a tensor.
void WidenAccesses(llvm::Module& module, llvm::TargetMachine& machine);

}  // namespace kdyno::codegen

#endif  // KDYNO_CORE_CODEGEN_WIDE_ACCESSES_H_
