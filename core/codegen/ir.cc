#include "core/codegen/ir.h"

#include <algorithm>
#include <numeric>

#include "llvm/IR/Module.h"

namespace kdyno::codegen {
namespace {

using llvm::BasicBlock;

// Blocks follow the order of the program, which makes the IR easy to read.
BasicBlock* NewBlockAfter(BasicBlock* block, const llvm::Twine& name) {
  return BasicBlock::Create(block->getContext(), name, block->getParent(), block->getNextNode());
}

}  // namespace

llvm::Type* TypeOf(Builder& ir, Dtype dtype) {
  return dtype == Dtype::kBool ? ir.getInt1Ty() : StoredTypeOf(ir, dtype);
}

llvm::Type* StoredTypeOf(Builder& ir, Dtype dtype) {
  if (dtype == Dtype::kF32) return ir.getFloatTy();
  if (dtype == Dtype::kF64) return ir.getDoubleTy();
  return ir.getIntNTy(InfoOf(dtype).size * 8);
}

Value* ToStored(Builder& ir, Dtype dtype, Value* value) {
  return dtype == Dtype::kBool ? ir.CreateZExt(value, ShapedLike(value, ir.getInt8Ty())) : value;
}

Value* FromStored(Builder& ir, Dtype dtype, Value* value) {
  return dtype == Dtype::kBool ? ir.CreateIsNotNull(value) : value;
}

int LanesOf(const Value* value) {
  const auto* type = llvm::dyn_cast<llvm::FixedVectorType>(value->getType());
  return type ? type->getNumElements() : 1;
}

Value* Broadcast(Builder& ir, Value* value, int lanes) {
  return LanesOf(value) == lanes ? value : ir.CreateVectorSplat(lanes, value);
}

void MatchLanes(Builder& ir, std::span<Value*> values) {
  const int lanes = LanesOf(std::ranges::max(values, {}, LanesOf));
  for (Value*& value : values) value = Broadcast(ir, value, lanes);
}

Value* Resize(Builder& ir, Value* vector, int lanes) {
  if (LanesOf(vector) == lanes) return vector;
  llvm::SmallVector<int> sources(lanes, llvm::PoisonMaskElem);
  std::iota(sources.begin(), sources.begin() + std::min(lanes, LanesOf(vector)), 0);
  return ir.CreateShuffleVector(vector, sources);
}

llvm::IntegerType* AddressType(Builder& ir) {
  return ir.getIntPtrTy(ir.GetInsertBlock()->getDataLayout());
}

std::optional<Interleaving> Interleaving::Of(const Index& offset, const Var& lane) {
  for (const int ways : {2, 4}) {
    if (lane.extent % ways != 0 || lane.extent == ways) continue;
    const Var place = {lane.name + ".place", lane.extent / ways};
    const Var way = {lane.name + ".way", ways};
    const Index split = Substitute(offset, {{lane.name, Index(place) * ways + way}});
    const std::optional<int64_t> distance = split.StrideOf(way.name);
    if (distance && split.StrideOf(place.name) == 1) return Interleaving{ways, *distance};
  }
  return std::nullopt;
}

void EmitIf(Builder& ir, Value* condition, absl::FunctionRef<void()> then,
            absl::FunctionRef<void()> otherwise) {
  if (const auto* known = llvm::dyn_cast<llvm::ConstantInt>(condition)) {
    return known->isOne() ? then() : otherwise();
  }
  BasicBlock* yes = NewBlockAfter(ir.GetInsertBlock(), "then");
  BasicBlock* no = NewBlockAfter(yes, "else");
  BasicBlock* join = NewBlockAfter(no, "join");
  ir.CreateCondBr(condition, yes, no);
  ir.SetInsertPoint(yes);
  then();
  ir.CreateBr(join);
  ir.SetInsertPoint(no);
  otherwise();
  ir.CreateBr(join);
  ir.SetInsertPoint(join);
}

Value* EmitChoice(Builder& ir, Value* condition, absl::FunctionRef<Value*()> then,
                  absl::FunctionRef<Value*()> otherwise) {
  llvm::SmallVector<std::pair<Value*, BasicBlock*>, 2> sides;
  const auto record = [&](Value* value) { sides.emplace_back(value, ir.GetInsertBlock()); };
  EmitIf(ir, condition, [&] { record(then()); }, [&] { record(otherwise()); });
  if (sides.size() == 1) return sides[0].first;

  const int lanes = std::max(LanesOf(sides[0].first), LanesOf(sides[1].first));
  for (auto& [value, block] : sides) {
    Builder at_end(block->getTerminator());
    value = Broadcast(at_end, value, lanes);
  }
  llvm::PHINode* chosen = ir.CreatePHI(sides[0].first->getType(), 2);
  for (const auto& [value, block] : sides) chosen->addIncoming(value, block);
  return chosen;
}

void EmitLoop(Builder& ir, std::string_view name, Value* begin, Value* end,
              absl::FunctionRef<void(Value* counter)> body) {
  BasicBlock* before = ir.GetInsertBlock();
  BasicBlock* top = NewBlockAfter(before, "for." + llvm::Twine(name));
  BasicBlock* after = NewBlockAfter(top, "end." + llvm::Twine(name));
  ir.CreateBr(top);
  ir.SetInsertPoint(top);
  llvm::PHINode* counter = ir.CreatePHI(begin->getType(), 2, name);
  counter->addIncoming(begin, before);
  body(counter);
  Value* next = ir.CreateNSWAdd(counter, llvm::ConstantInt::get(counter->getType(), 1));
  counter->addIncoming(next, ir.GetInsertBlock());
  ir.CreateCondBr(ir.CreateICmpNE(next, end), top, after);
  ir.SetInsertPoint(after);
}

llvm::Function* NewFunction(llvm::Module& module, const llvm::Twine& name,
                            llvm::ArrayRef<llvm::Type*> parameters,
                            llvm::GlobalValue::LinkageTypes linkage) {
  auto* type = llvm::FunctionType::get(llvm::Type::getVoidTy(module.getContext()), parameters,
                                       /*isVarArg=*/false);
  llvm::Function* function = llvm::Function::Create(type, linkage, name, module);
  function->setDoesNotThrow();
  return function;
}

llvm::CallInst* CallExternal(Builder& ir, std::string_view name, llvm::Type* result,
                             llvm::ArrayRef<Value*> arguments) {
  llvm::SmallVector<llvm::Type*> parameters;
  for (const Value* argument : arguments) parameters.push_back(argument->getType());
  auto* type = llvm::FunctionType::get(result, parameters, /*isVarArg=*/false);
  return ir.CreateCall(ir.GetInsertBlock()->getModule()->getOrInsertFunction(name, type),
                       arguments);
}

}  // namespace kdyno::codegen
