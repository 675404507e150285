#include "core/codegen/wide_accesses.h"

#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/Analysis/TypeBasedAliasAnalysis.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/Transforms/Vectorize/LoadStoreVectorizer.h"

namespace kdyno::codegen {
namespace {

// NVPTX ignores the mask of a load.
void LoadOnlyUsedLanes(llvm::IntrinsicInst& masked) {
  llvm::IRBuilder<> ir(&masked);
  const auto* type = llvm::cast<llvm::FixedVectorType>(masked.getType());
  const auto* mask = llvm::cast<llvm::Constant>(masked.getArgOperand(1));
  llvm::Value* vector = masked.getArgOperand(2);
  for (unsigned lane = 0; lane < type->getNumElements(); ++lane) {
    if (mask->getAggregateElement(lane)->isNullValue()) continue;
    llvm::Type* element = type->getElementType();
    llvm::LoadInst* load =
        ir.CreateLoad(element, ir.CreateConstGEP1_32(element, masked.getArgOperand(0), lane));
    load->copyMetadata(masked, {llvm::LLVMContext::MD_invariant_load});
    vector = ir.CreateInsertElement(vector, load, lane);
  }
  masked.replaceAllUsesWith(vector);
  masked.eraseFromParent();
}

}  // namespace

void WidenAccesses(llvm::Module& module, llvm::TargetMachine& machine) {
  llvm::legacy::PassManager passes;
  passes.add(llvm::createTargetTransformInfoWrapperPass(machine.getTargetIRAnalysis()));
  passes.add(llvm::createTypeBasedAAWrapperPass());
  passes.add(llvm::createLoadStoreVectorizerPass());
  passes.run(module);
  for (llvm::Function& function : module.getFunctionDefs()) {
    for (llvm::Instruction& instruction : llvm::make_early_inc_range(instructions(function))) {
      auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
      if (call && call->getIntrinsicID() == llvm::Intrinsic::masked_load) LoadOnlyUsedLanes(*call);
    }
    // This keeps the back end from running that pass again.
    function.addFnAttr(llvm::Attribute::NoImplicitFloat);
  }
}

}  // namespace kdyno::codegen
