// All that code generation knows of an instruction set. Each one is a file that implements this.
#ifndef KDYNO_CORE_CODEGEN_BACKEND_H_
#define KDYNO_CORE_CODEGEN_BACKEND_H_

#include <cstddef>
#include <memory>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "core/codegen/ir.h"
#include "core/codegen/machine.h"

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

 private:
  Machine machine_;
};

std::unique_ptr<Backend> MakeX86Backend(Machine machine);
std::unique_ptr<Backend> MakeAarch64Backend(Machine machine);
std::unique_ptr<Backend> MakeNvptxBackend(Machine machine);

}  // namespace kdyno::codegen

#endif  // KDYNO_CORE_CODEGEN_BACKEND_H_
