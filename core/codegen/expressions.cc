#include "core/codegen/expressions.h"

#include "core/codegen/convert.h"
#include "core/op/intrinsics/expand.h"

namespace kdyno::codegen {
namespace {

// The one liberty taken with floats: a multiply and an add may round once.
llvm::FastMathFlags MayFuse() {
  llvm::FastMathFlags flags;
  flags.setAllowContract();
  return flags;
}

// LLVM leaves a shift by the width or more undefined.
Value* ShiftCount(Builder& ir, Value* count) {
  return ir.CreateAnd(count, count->getType()->getScalarSizeInBits() - 1);
}

Value* EmitBinary(Builder& ir, const Backend& backend, Primitive primitive, Dtype dtype, Value* a,
                  Value* b) {
  const bool real = IsFloat(dtype);
  const bool is_signed = InfoOf(dtype).kind == DtypeKind::kSigned;
  switch (primitive) {
    case Primitive::kAdd:
      return real ? ir.CreateFAddFMF(a, b, MayFuse()) : ir.CreateAdd(a, b);
    case Primitive::kSub:
      return real ? ir.CreateFSubFMF(a, b, MayFuse()) : ir.CreateSub(a, b);
    case Primitive::kMul:
      return real ? ir.CreateFMulFMF(a, b, MayFuse()) : backend.Multiply(ir, a, b);
    case Primitive::kDiv:
      return ir.CreateFDiv(a, b);
    case Primitive::kLess:
      if (real) return ir.CreateFCmpOLT(a, b);
      return is_signed ? ir.CreateICmpSLT(a, b) : ir.CreateICmpULT(a, b);
    case Primitive::kLessEqual:
      if (real) return ir.CreateFCmpOLE(a, b);
      return is_signed ? ir.CreateICmpSLE(a, b) : ir.CreateICmpULE(a, b);
    case Primitive::kEqual:
      return real ? ir.CreateFCmpOEQ(a, b) : ir.CreateICmpEQ(a, b);
    case Primitive::kAnd:
      return ir.CreateAnd(a, b);
    case Primitive::kOr:
      return ir.CreateOr(a, b);
    case Primitive::kXor:
      return ir.CreateXor(a, b);
    case Primitive::kShiftLeft:
      return ir.CreateShl(a, ShiftCount(ir, b));
    case Primitive::kShiftRight:
      return is_signed ? ir.CreateAShr(a, ShiftCount(ir, b)) : ir.CreateLShr(a, ShiftCount(ir, b));
    default:
      llvm_unreachable("not a binary primitive");
  }
}

}  // namespace

Value* Expressions::Emit(const Expr& expr) {
  if (const auto found = known_.find(&expr.node()); found != known_.end()) {
    return found->second.value;
  }
  Value* value =
      std::visit([&](const auto& node) { return EmitNode(expr.dtype(), node); }, expr.node());
  known_.emplace(&expr.node(), Known{expr, value});
  return value;
}

Value* Expressions::EmitNode(Dtype dtype, const Expr::Integer& integer) {
  return ir_.CreateTrunc(ir_.getInt64(integer.value), TypeOf(ir_, dtype));
}

Value* Expressions::EmitNode(Dtype dtype, const Expr::Real& real) {
  llvm::Type* type = TypeOf(ir_, dtype);
  llvm::Type* format = dtype == Dtype::kF16    ? ir_.getHalfTy()
                       : dtype == Dtype::kBf16 ? ir_.getBFloatTy()
                                               : type;
  return ir_.CreateBitCast(llvm::ConstantFP::get(format, real.value), type);
}

Value* Expressions::EmitNode(Dtype, const Expr::IndexValue& value) {
  Value* index = indices_.Emit(value.index, lanes_);
  return ir_.CreateSExt(index, ShapedLike(index, ir_.getInt64Ty()));
}

Value* Expressions::EmitNode(Dtype, const Expr::Read& read) { return memory_.Load(read, lanes_); }

Value* Expressions::EmitNode(Dtype dtype, const Expr::Apply& apply) {
  llvm::SmallVector<Value*, 3> operands;
  for (const Expr& operand : apply.operands) operands.push_back(Emit(operand));
  MatchLanes(ir_, operands);
  const Dtype from = apply.operands[0].dtype();
  Value* first = operands[0];
  switch (apply.primitive) {
    case Primitive::kSqrt:
      return ir_.CreateUnaryIntrinsic(llvm::Intrinsic::sqrt, first);
    case Primitive::kSelect:
      return backend_.Select(ir_, first, operands[1], operands[2]);
    case Primitive::kCast:
      return Convert(ir_, backend_, first, from, dtype);
    case Primitive::kBitcast: {
      llvm::Type* type = ShapedLike(first, StoredTypeOf(ir_, dtype));
      return FromStored(ir_, dtype, ir_.CreateBitCast(ToStored(ir_, from, first), type));
    }
    default:
      return EmitBinary(ir_, backend_, apply.primitive, from, first, operands[1]);
  }
}

Value* Expressions::EmitNode(Dtype, const Expr::Call& call) {
  // CheckProgram has seen that it expands.
  return Emit(ExpandCall(call, backend_.machine().processor.architecture).value());
}

Value* Expressions::EmitNode(Dtype, const Expr::Guarded& guarded) {
  Value* holds = indices_.Test(guarded.conditions, lanes_);
  if (LanesOf(holds) == 1) {
    return EmitChoice(
        ir_, holds, [&] { return EmitSide(guarded.inside, lanes_); },
        [&] { return EmitSide(guarded.outside, lanes_); });
  }
  Value* operands[] = {holds, EmitSide(guarded.inside, lanes_.Where(ir_, holds)),
                       EmitSide(guarded.outside, lanes_.Where(ir_, ir_.CreateNot(holds)))};
  MatchLanes(ir_, operands);
  return ir_.CreateSelect(holds, operands[1], operands[2]);
}

Value* Expressions::EmitSide(const Expr& side, const Lanes& lanes) const {
  Expressions inner = *this;
  inner.lanes_ = lanes;
  return inner.Emit(side);
}

}  // namespace kdyno::codegen
