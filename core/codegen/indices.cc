#include "core/codegen/indices.h"

#include <algorithm>

#include "llvm/Support/MathExtras.h"

namespace kdyno::codegen {

using Kind = Index::Atom::Kind;

Value* Indices::Emit(const Index& index, const Lanes& lanes) {
  return lanes.Vary(index) ? Vector(index, lanes, type_) : Scalar(index);
}

Value* Indices::Test(const Conditions& conditions, const Lanes& lanes) {
  Value* all = nullptr;
  for (const Index& condition : conditions) {
    const bool narrow = llvm::isInt<32>(condition.min()) && llvm::isInt<32>(condition.max());
    Value* holds = ir_.CreateIsNotNeg(
        lanes.Vary(condition) ? Vector(condition, lanes, ir_.getIntNTy(narrow ? 32 : 64))
                              : Scalar(condition));
    if (all != nullptr) {
      Value* both[] = {all, holds};
      MatchLanes(ir_, both);
      holds = ir_.CreateAnd(both[0], both[1]);
    }
    all = holds;
  }
  return all ? all : ir_.getTrue();
}

Value* Indices::Address(llvm::Type* element, Value* base, const Index& offset) {
  if (type_->getBitWidth() >= AddressType(ir_)->getBitWidth()) {
    for (Value* term : Terms(offset)) base = ir_.CreateGEP(element, base, term);
  } else if (!offset.AsConstant()) {
    // Narrow terms are cheaper to add before they are widened.
    base = ir_.CreateGEP(element, base, Scalar(offset - offset.constant()));
  }
  if (offset.constant() == 0) return base;
  return ir_.CreateGEP(element, base, Integer(offset.constant()));
}

int Indices::DepthOf(const Var& var) const {
  return std::ranges::find(counters_, var.name, &Counter::name) - counters_.begin();
}

int Indices::DepthOf(const Index::Atom& atom) const {
  if (atom.kind == Kind::kVar) return DepthOf(atom.var);
  int depth = 0;
  for (const Index* side : {&atom.left, &atom.right}) {
    for (const Index::Term& term : side->terms()) depth = std::max(depth, DepthOf(*term.atom));
  }
  return depth;
}

llvm::SmallVector<Value*> Indices::Terms(const Index& index) {
  llvm::SmallVector<std::pair<int, const Index::Term*>> terms;
  for (const Index::Term& term : index.terms()) terms.emplace_back(DepthOf(*term.atom), &term);
  std::ranges::sort(terms);
  llvm::SmallVector<Value*> values;
  for (const auto& [depth, term] : terms) {
    Value* atom = Atom(*term->atom);
    values.push_back(term->factor == 1 ? atom : ir_.CreateNSWMul(atom, Integer(term->factor)));
  }
  return values;
}

Value* Indices::Atom(const Index::Atom& atom) {
  if (atom.kind == Kind::kVar) return counters_[DepthOf(atom.var)].value;
  if (atom.kind == Kind::kMin || atom.kind == Kind::kMax) {
    Value* left = Scalar(atom.left);
    return ir_.CreateBinaryIntrinsic(
        atom.kind == Kind::kMin ? llvm::Intrinsic::smin : llvm::Intrinsic::smax, left,
        Scalar(atom.right));
  }
  // Unsigned division rounds down, and is cheaper. Whole multiples lift the dividend to suit it.
  const int64_t divisor = atom.right.constant();
  const int64_t lift = llvm::divideCeil(std::max<int64_t>(-atom.left.min(), 0), divisor);
  Value* dividend = Scalar(atom.left + lift * divisor);
  if (atom.kind == Kind::kMod) return ir_.CreateURem(dividend, Integer(divisor));
  Value* quotient = ir_.CreateUDiv(dividend, Integer(divisor));
  return lift == 0 ? quotient : ir_.CreateNSWSub(quotient, Integer(lift));
}

Value* Indices::Scalar(const Index& index) {
  llvm::SmallVector<Value*> terms = Terms(index);
  if (terms.empty() || index.constant() != 0) terms.push_back(Integer(index.constant()));
  Value* sum = terms[0];
  for (Value* term : llvm::drop_begin(terms)) sum = ir_.CreateNSWAdd(sum, term);
  return sum;
}

// Lane by lane, since no machine divides vectors. Most often that part folds to a constant.
Value* Indices::Vector(const Index& index, const Lanes& lanes, llvm::Type* element) {
  const Index varying =
      index.TermsUsing([&](const Var& var) { return var.name == lanes.var.name; });
  Value* vector = llvm::PoisonValue::get(llvm::FixedVectorType::get(element, lanes.count()));
  for (int lane = 0; lane < lanes.count(); ++lane) {
    Value* value = ir_.CreateTrunc(Scalar(lanes.At(varying, lane)), element);
    vector = ir_.CreateInsertElement(vector, value, lane);
  }
  Value* uniform = ir_.CreateTrunc(Scalar(index - varying), element);
  return ir_.CreateAdd(Broadcast(ir_, uniform, lanes.count()), vector);
}

}  // namespace kdyno::codegen
