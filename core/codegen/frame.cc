#include "core/codegen/frame.h"

#include "llvm/Support/MathExtras.h"

namespace kdyno::codegen {
namespace {

// A thread may hold a kernel's frame and a task's, and both must fit in 128 KiB. The last part is
// kept for tiles, since only the stack's buffers can move to registers.
constexpr int64_t kStackBytes = 32 << 10;
constexpr int64_t kStackBytesWithTiles = 48 << 10;
constexpr int64_t kTileBytes = 2 << 10;
// The least that any C library gives.
constexpr int64_t kMallocAlignment = 8;

Value* SizeOf(Builder& ir, int64_t bytes) { return llvm::ConstantInt::get(AddressType(ir), bytes); }

}  // namespace

Frame::Frame(Builder& ir, llvm::Function& function, int alignment)
    : ir_(ir),
      alignment_(alignment),
      prologue_(llvm::BasicBlock::Create(ir.getContext(), "entry", &function)) {
  auto* body = llvm::BasicBlock::Create(ir.getContext(), "body", &function);
  prologue_.SetInsertPoint(prologue_.CreateBr(body));
  ir_.SetInsertPoint(body);
}

Value* Frame::Allocate(const Buffer& buffer) {
  const int64_t bytes = llvm::alignTo(buffer.bytes(), alignment_);
  if (stack_bytes_ + bytes <= (bytes <= kTileBytes ? kStackBytesWithTiles : kStackBytes)) {
    const int64_t elements = bytes / InfoOf(buffer.dtype).size;
    return Allocate(llvm::ArrayType::get(StoredTypeOf(ir_, buffer.dtype), elements), buffer.name);
  }
  if (heap_ == nullptr) {
    // glibc's aligned_alloc leaves splinters that keep it from reusing a block, so that each call
    // of the kernel would fault in fresh pages.
    heap_ = CallExternal(prologue_, "malloc", ir_.getPtrTy(), {SizeOf(ir_, 0)});
    heap_->addRetAttr(llvm::Attribute::NoAlias);
    Value* address = prologue_.CreatePtrToInt(heap_, AddressType(ir_));
    aligned_heap_ = prologue_.CreatePtrAdd(
        heap_, prologue_.CreateAnd(prologue_.CreateNeg(address), alignment_ - 1));
  }
  // Two buffers with one name are never alive together.
  Region& region = regions_[buffer.name];
  if (region.bytes < bytes) {
    region = {prologue_.CreatePtrAdd(aligned_heap_, ir_.getInt64(heap_bytes_), buffer.name), bytes};
    heap_bytes_ += bytes;
    heap_->setArgOperand(0, SizeOf(ir_, heap_bytes_ + alignment_ - kMallocAlignment));
  }
  return region.start;
}

Value* Frame::Allocate(llvm::Type* type, std::string_view name) {
  llvm::AllocaInst* memory = prologue_.CreateAlloca(type, nullptr, name);
  memory->setAlignment(llvm::Align(alignment_));
  stack_bytes_ += llvm::alignTo(memory->getDataLayout().getTypeAllocSize(type), alignment_);
  return memory;
}

void Frame::Return() {
  if (heap_ != nullptr) CallExternal(ir_, "free", ir_.getVoidTy(), {heap_});
  ir_.CreateRetVoid();
  if (heap_ == nullptr) return;

  llvm::BasicBlock* entry = prologue_.GetInsertBlock();
  llvm::BasicBlock* body = entry->getSingleSuccessor();
  entry->getTerminator()->eraseFromParent();
  auto* failure = llvm::BasicBlock::Create(ir_.getContext(), "out_of_memory", entry->getParent());
  prologue_.SetInsertPoint(entry);
  prologue_.CreateCondBr(prologue_.CreateIsNull(heap_), failure, body);
  prologue_.SetInsertPoint(failure);
  CallExternal(prologue_, "abort", ir_.getVoidTy(), {})->setDoesNotReturn();
  prologue_.CreateUnreachable();
}

}  // namespace kdyno::codegen
