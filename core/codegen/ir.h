// Types and control flow in LLVM's IR.
//
// Inside a vectorized loop, a value is a vector with an element for each lane, or a scalar if all
// lanes agree. A bool is an i1, and an f16 or a bf16 is the i16 with its bits.
#ifndef KDYNO_CORE_CODEGEN_IR_H_
#define KDYNO_CORE_CODEGEN_IR_H_

#include <optional>
#include <span>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "core/base/dtype.h"
#include "core/op/index.h"
#include "llvm/IR/IRBuilder.h"

namespace kdyno::codegen {

using Builder = llvm::IRBuilder<>;
using llvm::Value;

llvm::Type* TypeOf(Builder& ir, Dtype dtype);

// As TypeOf, but a bool is an i8.
llvm::Type* StoredTypeOf(Builder& ir, Dtype dtype);
Value* ToStored(Builder& ir, Dtype dtype, Value* value);
Value* FromStored(Builder& ir, Dtype dtype, Value* value);

// `element`, with the lanes of `value`.
inline llvm::Type* ShapedLike(const Value* value, llvm::Type* element) {
  return value->getType()->getWithNewType(element);
}

// 1 for a scalar.
int LanesOf(const Value* value);

// Returns `value` itself if it has that many lanes.
Value* Broadcast(Builder& ir, Value* value, int lanes);

// Broadcasts the scalars, if there is a vector among them.
void MatchLanes(Builder& ir, std::span<Value*> values);

// Drops a vector's last lanes, or adds lanes that hold nothing.
Value* Resize(Builder& ir, Value* vector, int lanes);

// An integer as wide as an address.
llvm::IntegerType* AddressType(Builder& ir);

// Neighbouring lanes that take turns among several runs of neighbouring elements, as those do that
// pack the operand of a dot product.
struct Interleaving {
  // Empty unless an element's `offset` moves so with `lane`.
  static std::optional<Interleaving> Of(const Index& offset, const Var& lane);

  int ways;
  int64_t distance;  // From each run to the next.
};

// Of a constant condition, these emit only the side that runs.
void EmitIf(
    Builder& ir, Value* condition, absl::FunctionRef<void()> then,
    absl::FunctionRef<void()> otherwise = [] {});
Value* EmitChoice(Builder& ir, Value* condition, absl::FunctionRef<Value*()> then,
                  absl::FunctionRef<Value*()> otherwise);

// `begin` must be less than `end`. The counter has their type.
void EmitLoop(Builder& ir, std::string_view name, Value* begin, Value* end,
              absl::FunctionRef<void(Value* counter)> body);

// An empty one that returns nothing.
llvm::Function* NewFunction(llvm::Module& module, const llvm::Twine& name,
                            llvm::ArrayRef<llvm::Type*> parameters,
                            llvm::GlobalValue::LinkageTypes linkage);

// Calls a function of the C library or the runtime.
llvm::CallInst* CallExternal(Builder& ir, std::string_view name, llvm::Type* result,
                             llvm::ArrayRef<Value*> arguments);

}  // namespace kdyno::codegen

#endif  // KDYNO_CORE_CODEGEN_IR_H_
