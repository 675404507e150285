#ifndef KDYNO_CORE_CODEGEN_INDEX_BITS_H_
#define KDYNO_CORE_CODEGEN_INDEX_BITS_H_

#include <initializer_list>
#include <vector>

#include "core/schedule/program.h"

namespace kdyno::codegen {

// 32 if that holds every index of `body`, and otherwise 64, for which a GPU or a DSP needs two
// registers. `outside` has the buffers that it uses and does not allocate.
int IndexBits(std::initializer_list<const std::vector<Buffer>*> outside, const Block& body);

}  // namespace kdyno::codegen

#endif  // KDYNO_CORE_CODEGEN_INDEX_BITS_H_
