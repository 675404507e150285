#ifndef KDYNO_CORE_CODEGEN_HVX_LOOPS_H_
#define KDYNO_CORE_CODEGEN_HVX_LOOPS_H_

#include "core/codegen/backend.h"

namespace kdyno::codegen {

// Whether a vectorized loop has only what HVX does well, and LLVM translates rightly: integers of
// up to 32 bits, in runs of neighbours, with every lane taking the same branches.
bool SuitsHvx(const For& loop, Backend::BufferNamed buffer_named);

// Whether it reads an Interleaving of bytes.
bool InterleavesBytes(const For& loop, Backend::BufferNamed buffer_named);

}  // namespace kdyno::codegen

#endif  // KDYNO_CORE_CODEGEN_HVX_LOOPS_H_
