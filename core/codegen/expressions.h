#ifndef KDYNO_CORE_CODEGEN_EXPRESSIONS_H_
#define KDYNO_CORE_CODEGEN_EXPRESSIONS_H_

#include "absl/container/flat_hash_map.h"
#include "core/codegen/backend.h"
#include "core/codegen/indices.h"
#include "core/codegen/ir.h"
#include "core/codegen/memory.h"
#include "core/op/expr.h"

namespace kdyno::codegen {

// Evaluates each shared subtree once, so it must not outlive a store.
class Expressions {
 public:
  Expressions(Builder& ir, const Backend& backend, Indices& indices, Memory& memory, Lanes lanes)
      : ir_(ir), backend_(backend), indices_(indices), memory_(memory), lanes_(std::move(lanes)) {}

  Value* Emit(const Expr& expr);

 private:
  struct Known {
    Expr expr;  // Keeps its address from being used again.
    Value* value;
  };

  Value* EmitNode(Dtype dtype, const Expr::Integer& integer);
  Value* EmitNode(Dtype dtype, const Expr::Real& real);
  Value* EmitNode(Dtype dtype, const Expr::IndexValue& value);
  Value* EmitNode(Dtype dtype, const Expr::Read& read);
  Value* EmitNode(Dtype dtype, const Expr::Apply& apply);
  Value* EmitNode(Dtype dtype, const Expr::Call& call);
  Value* EmitNode(Dtype dtype, const Expr::Guarded& guarded);

  // For one side of a guard, whose values mean nothing outside it.
  Value* EmitSide(const Expr& side, const Lanes& lanes) const;

  Builder& ir_;
  const Backend& backend_;
  Indices& indices_;
  Memory& memory_;
  Lanes lanes_;
  absl::flat_hash_map<const Expr::Node*, Known> known_;
};

}  // namespace kdyno::codegen

#endif  // KDYNO_CORE_CODEGEN_EXPRESSIONS_H_
