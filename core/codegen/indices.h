// Indices, conditions and addresses, from the counters of the loops that are open.
#ifndef KDYNO_CORE_CODEGEN_INDICES_H_
#define KDYNO_CORE_CODEGEN_INDICES_H_

#include <string>
#include <vector>

#include "core/codegen/ir.h"
#include "core/op/index.h"

namespace kdyno::codegen {

// The iterations of a vectorized loop that run at once. By default there is just one.
struct Lanes {
  int count() const { return var.extent; }
  bool Vary(const Index& index) const { return count() > 1 && index.Uses(var.name); }
  Index At(const Index& index, int lane) const { return Substitute(index, {{var.name, lane}}); }

  // Those for which a vector of bools holds too.
  Lanes Where(Builder& ir, Value* condition) const {
    return {var, mask ? ir.CreateAnd(mask, condition) : condition};
  }

  Var var;
  Value* mask = nullptr;  // Those that take effect. Null for all.
};

// A sum starts with the terms of the outermost loops, and ends with its constant. So each part of
// it can leave the loops that it does not depend on, and unrolled copies share all but an offset.
class Indices {
 public:
  struct Counter {
    std::string name;
    Value* value;
  };

  // Every index, and every part of one, must fit in so many bits.
  explicit Indices(Builder& ir, int bits = 64) : ir_(ir), type_(ir.getIntNTy(bits)) {}

  // Outermost first.
  const std::vector<Counter>& counters() const { return counters_; }
  void Enter(Counter counter) { counters_.push_back(std::move(counter)); }
  void Leave() { counters_.pop_back(); }

  // As wide as the counters.
  Value* Emit(const Index& index, const Lanes& lanes = {});
  Value* Integer(int64_t value) const { return llvm::ConstantInt::getSigned(type_, value); }

  Value* Test(const Conditions& conditions, const Lanes& lanes = {});

  // It may be out of bounds.
  Value* Address(llvm::Type* element, Value* base, const Index& offset);

 private:
  // Positions in `counters_`: of a variable, and of the innermost one in an atom.
  int DepthOf(const Var& var) const;
  int DepthOf(const Index::Atom& atom) const;

  // The value of each term, outermost first.
  llvm::SmallVector<Value*> Terms(const Index& index);
  Value* Atom(const Index::Atom& atom);
  Value* Scalar(const Index& index);
  Value* Vector(const Index& index, const Lanes& lanes, llvm::Type* element);

  Builder& ir_;
  llvm::IntegerType* type_;
  std::vector<Counter> counters_;
};

}  // namespace kdyno::codegen

#endif  // KDYNO_CORE_CODEGEN_INDICES_H_
