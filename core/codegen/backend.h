// All that code generation knows of an instruction set. Each one is a file that implements this.
#ifndef KDYNO_CORE_CODEGEN_BACKEND_H_
#define KDYNO_CORE_CODEGEN_BACKEND_H_

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "core/codegen/ir.h"
#include "core/codegen/machine.h"
#include "core/schedule/program.h"

namespace kdyno::codegen {

class Backend {
 public:
  explicit Backend(Machine machine) : machine_(std::move(machine)) {}
  virtual ~Backend() = default;

  const Machine& machine() const { return machine_; }

  // Whether instructions convert between f16 and f32.
  virtual bool ConvertsF16() const = 0;

  // Whether a mask adds little to the cost of a vector with elements of that size.
  virtual bool MasksLoads(size_t element_bytes) const = 0;
  virtual bool MasksStores(size_t element_bytes) const = 0;

  // Whether LLVM makes vectors of neighbouring loads and stores, if it knows their alignment.
  virtual bool MergesAccesses() const { return false; }

  // How many of a tensor intrinsic's sums one Dot takes, or why the machine cannot run it.
  virtual absl::StatusOr<int> DotLanes(std::string_view intrinsic) const = 0;

  // Adds to each of `sums` the dot product of `a` with that lane of `b`. They are all made of i32s,
  // into which the factors are packed.
  virtual Value* Dot(Builder& ir, std::string_view intrinsic, Value* sums, Value* a,
                     Value* b) const = 0;

  // Adds to `sum` all the signed bytes of some i64s. Only for a machine with such an intrinsic.
  virtual Value* SumBytes(Builder&, Value* /*sum*/, llvm::ArrayRef<Value*> /*words*/) const {
    return nullptr;
  }

  // The rest are for a machine whose vectors LLVM cannot bend to every use.

  // How many iterations of a vectorized loop to take at once. Empty if any number will do.
  using BufferNamed = absl::FunctionRef<const Buffer&(const std::string&)>;
  virtual std::optional<int> ChunkLanes(const For&, BufferNamed) const { return std::nullopt; }

  // How many to take of fewer than that.
  virtual int ShortChunk(int lanes) const { return lanes; }

  // Gets a vector from memory, by calling `load` with an address, a type and an alignment.
  using PlainLoad = absl::FunctionRef<Value*(Value*, llvm::Type*, llvm::Align)>;
  virtual Value* Load(Builder&, Value* address, llvm::Type* type, llvm::Align alignment,
                      PlainLoad load) const {
    return load(address, type, alignment);
  }

  // Stores a vector in the machine's own way. False to leave that to LLVM.
  virtual bool Store(Builder&, Value* /*address*/, Value* /*vector*/, llvm::Align) const {
    return false;
  }

  virtual Value* Select(Builder& ir, Value* condition, Value* a, Value* b) const {
    return ir.CreateSelect(condition, a, b);
  }

  // Of integers.
  virtual Value* Multiply(Builder& ir, Value* a, Value* b) const { return ir.CreateMul(a, b); }

  // A lane of each of `ways` vectors in turn, which `run` gives. Null to leave that to LLVM.
  virtual Value* Interleave(Builder&, int /*ways*/, absl::FunctionRef<Value*(int)> /*run*/) const {
    return nullptr;
  }

 private:
  Machine machine_;
};

std::unique_ptr<Backend> MakeX86Backend(Machine machine);
std::unique_ptr<Backend> MakeAarch64Backend(Machine machine);
std::unique_ptr<Backend> MakeNvptxBackend(Machine machine);
std::unique_ptr<Backend> MakeHexagonBackend(Machine machine);

}  // namespace kdyno::codegen

#endif  // KDYNO_CORE_CODEGEN_BACKEND_H_
