#include "core/codegen/gpu_instructions.h"

#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/IR/Module.h"

namespace kdyno::codegen {
namespace {

namespace id = llvm::Intrinsic;
using Opcode = GpuInstruction::Opcode;

// A shuffle moves 32 bits at a time.
Value* ShuffleXor(Builder& ir, Value* value, int64_t lanes) {
  const unsigned bits = value->getType()->getPrimitiveSizeInBits();
  llvm::Type* wide = ir.getIntNTy(std::max(bits, 32u));
  Value* all = ir.CreateZExt(ir.CreateBitCast(value, ir.getIntNTy(bits)), wide);
  Value* result = nullptr;
  for (unsigned low = 0; low < bits; low += 32) {
    Value* word = ir.CreateTrunc(low == 0 ? all : ir.CreateLShr(all, low), ir.getInt32Ty());
    // All lanes take part, as one segment whose last lane is 31.
    word = ir.CreateIntrinsic(id::nvvm_shfl_sync_bfly_i32,
                              {ir.getInt32(~0u), word, ir.getInt32(lanes), ir.getInt32(31)});
    word = ir.CreateZExt(word, wide);
    result = low == 0 ? word : ir.CreateOr(result, ir.CreateShl(word, low));
  }
  return ir.CreateBitCast(ir.CreateTrunc(result, ir.getIntNTy(bits)), value->getType());
}

// A block reads its tile once, so whole vectors bypass the first cache.
id::ID AsyncCopyOf(int64_t bytes) {
  return bytes == 16  ? id::nvvm_cp_async_cg_shared_global_16
         : bytes == 8 ? id::nvvm_cp_async_ca_shared_global_8
                      : id::nvvm_cp_async_ca_shared_global_4;
}

// The number of words tells the shape.
id::ID MultiplicationOf(const GpuInstruction& mma) {
  const bool whole = mma.read.size() - mma.written.size() == 6;
  if (mma.factors == Dtype::kBf16) return id::nvvm_mma_m16n8k16_row_col_bf16;
  if (mma.factors == Dtype::kI8) {
    return whole ? id::nvvm_mma_m16n8k32_row_col_s8 : id::nvvm_mma_m8n8k16_row_col_s8;
  }
  return whole ? id::nvvm_mma_m16n8k16_row_col_f32_f32 : id::nvvm_mma_m16n8k8_row_col_f32_f32;
}

Value* Multiply(Builder& ir, Memory& memory, const GpuInstruction& mma) {
  llvm::Function* function =
      id::getOrInsertDeclaration(ir.GetInsertBlock()->getModule(), MultiplicationOf(mma));
  llvm::SmallVector<Value*> operands;
  for (const Expr::Read& element : mma.read) {
    llvm::Type* type = function->getArg(operands.size())->getType();
    operands.push_back(ir.CreateBitCast(memory.Load(element, {}), type));
  }
  return ir.CreateCall(function, operands);
}

}  // namespace

void EmitGpuInstruction(Builder& ir, Memory& memory, const GpuInstruction& instruction) {
  const auto& [opcode, written, read, immediate, factors] = instruction;
  const auto store_each = [&](Value* results) {
    for (unsigned i = 0; i < written.size(); ++i) {
      memory.Store(written[i], ir.CreateExtractValue(results, i), {});
    }
  };
  switch (opcode) {
    case Opcode::kBarSync:
      ir.CreateIntrinsic(id::nvvm_barrier_cta_sync_aligned_all, {ir.getInt32(0)});
      return;
    case Opcode::kShflXor:
      return memory.Store(written[0], ShuffleXor(ir, memory.Load(read[0], {}), immediate), {});
    case Opcode::kCpAsync:
      ir.CreateIntrinsic(AsyncCopyOf(immediate),
                         {memory.Address(written[0]), memory.Address(read[0])});
      return;
    case Opcode::kCommitGroup:
      ir.CreateIntrinsic(id::nvvm_cp_async_commit_group, {});
      return;
    case Opcode::kWaitGroup:
      ir.CreateIntrinsic(id::nvvm_cp_async_wait_group, {ir.getInt32(immediate)});
      return;
    case Opcode::kLdmatrix:
    case Opcode::kLdmatrixTrans: {
      Value* row = memory.Address(read[0]);
      return store_each(ir.CreateIntrinsic(opcode == Opcode::kLdmatrix
                                               ? id::nvvm_ldmatrix_sync_aligned_m8n8_x4_b16
                                               : id::nvvm_ldmatrix_sync_aligned_m8n8_x4_trans_b16,
                                           {row->getType()}, {row}));
    }
    case Opcode::kMma:
      return store_each(Multiply(ir, memory, instruction));
  }
}

}  // namespace kdyno::codegen
