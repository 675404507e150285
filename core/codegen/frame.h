// The temporary memory of one function.
#ifndef KDYNO_CORE_CODEGEN_FRAME_H_
#define KDYNO_CORE_CODEGEN_FRAME_H_

#include <cstdint>
#include <map>
#include <string>

#include "core/codegen/ir.h"
#include "core/schedule/program.h"

namespace kdyno::codegen {

// Small buffers go on the stack. The others share a block of the heap, taken once for each call.
class Frame {
 public:
  // Starts the body of an empty function, and leaves `ir` there.
  Frame(Builder& ir, llvm::Function& function, int alignment);

  // Buffers with different names never share memory.
  Value* Allocate(const Buffer& buffer);

  // Stack memory for any other use.
  Value* Allocate(llvm::Type* type, std::string_view name);

  // Ends the function.
  void Return();

 private:
  struct Region {
    Value* start = nullptr;
    int64_t bytes = 0;
  };

  Builder& ir_;
  const int alignment_;
  Builder prologue_;
  int64_t stack_bytes_ = 0;
  llvm::CallInst* heap_ = nullptr;
  Value* aligned_heap_ = nullptr;
  int64_t heap_bytes_ = 0;
  std::map<std::string, Region> regions_;  // Of the heap, by buffer.
};

}  // namespace kdyno::codegen

#endif  // KDYNO_CORE_CODEGEN_FRAME_H_
