#include "core/codegen/convert.h"

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace kdyno::codegen {
namespace {

// Bit patterns of f32s, then of f16s.
constexpr uint32_t kMagnitude = 0x7fffffff;
constexpr uint32_t kInfinity = 0x7f800000;
constexpr uint32_t kBeyondF16 = 0x47800000;       // 2^16
constexpr uint32_t kLeastNormalF16 = 0x38800000;  // 2^-14
constexpr uint32_t kOneHalf = 0x3f000000;
constexpr uint32_t kBiasDifference = (127 - 15) << 23;
constexpr uint32_t kF16Sign = 0x8000;
constexpr uint32_t kF16Infinity = 0x7c00;
constexpr uint32_t kF16Nan = 0x7e00;
constexpr uint32_t kF16LeastNormal = 0x0400;

bool IsSigned(Dtype dtype) { return InfoOf(dtype).kind == DtypeKind::kSigned; }

Value* Integer(const Value* like, uint64_t value) {
  return llvm::ConstantInt::get(like->getType(), value);
}

Value* Real(const Value* like, double value) {
  return llvm::ConstantFP::get(like->getType(), value);
}

class Converter {
 public:
  Converter(Builder& ir, bool native_f16) : ir_(ir), native_f16_(native_f16) {}

  Value* Convert(Value* value, Dtype from, Dtype to) {
    if (from == to) return value;
    if (IsHalf(from)) {
      return Convert(from == Dtype::kF16 ? FromF16(value) : FromBf16(value), Dtype::kF32, to);
    }
    if (IsHalf(to)) {
      Value* single = RoundToOddF32(value, from);
      return to == Dtype::kF16 ? ToF16(single) : ToBf16(single);
    }
    if (to == Dtype::kBool) {
      return IsFloat(from) ? ir_.CreateFCmpUNE(value, Real(value, 0)) : ir_.CreateIsNotNull(value);
    }
    llvm::Type* type = TypeLike(value, to);
    if (IsFloat(from)) return IsFloat(to) ? ir_.CreateFPCast(value, type) : Saturate(value, to);
    if (!IsFloat(to)) return ir_.CreateIntCast(value, type, IsSigned(from));
    // Every machine converts vectors of i32s.
    if (InfoOf(from).size < 4) return ir_.CreateSIToFP(Convert(value, from, Dtype::kI32), type);
    return IsSigned(from) ? ir_.CreateSIToFP(value, type) : ir_.CreateUIToFP(value, type);
  }

 private:
  llvm::Type* TypeLike(const Value* value, Dtype dtype) {
    return ShapedLike(value, TypeOf(ir_, dtype));
  }
  Value* As(Dtype dtype, Value* value) { return ir_.CreateBitCast(value, TypeLike(value, dtype)); }
  Value* Abs(Value* value) { return ir_.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, value); }
  Value* Below(Value* bits, uint32_t limit) {
    return ir_.CreateICmpSLT(bits, Integer(bits, limit));
  }

  // LLVM's own saturating conversion takes a vector apart on x86-64.
  Value* Saturate(Value* value, Dtype to) {
    const int bits = InfoOf(to).size * 8;
    const bool is_signed = IsSigned(to);
    llvm::Type* type = TypeLike(value, to);
    llvm::Type* wide = ShapedLike(value, ir_.getIntNTy(std::max(bits, 32)));
    Value* result =
        is_signed || bits < 32 ? ir_.CreateFPToSI(value, wide) : ir_.CreateFPToUI(value, wide);
    const auto replace = [&](Value* where, const llvm::APInt& with) {
      result = ir_.CreateSelect(
          where, llvm::ConstantInt::get(wide, with.sext(wide->getScalarSizeInBits())), result);
    };
    const double limit = std::ldexp(1, bits - is_signed);
    replace(ir_.CreateFCmpOGE(value, Real(value, limit)),
            is_signed ? llvm::APInt::getSignedMaxValue(bits) : llvm::APInt::getMaxValue(bits));
    if (is_signed) {
      replace(ir_.CreateFCmpOLE(value, Real(value, -limit)), llvm::APInt::getSignedMinValue(bits));
    }
    replace(is_signed ? ir_.CreateFCmpUNO(value, value) : ir_.CreateFCmpULE(value, Real(value, 0)),
            llvm::APInt::getZero(bits));
    return ir_.CreateTrunc(result, type);
  }

  // Of its two neighbours, an inexact value takes the one whose last bit is set. Rounding that to
  // fewer bits gives what rounding the value itself would.
  Value* RoundToOddF32(Value* value, Dtype from) {
    if (from == Dtype::kF32 || InfoOf(from).size < 4) return Convert(value, from, Dtype::kF32);
    Value* exact = RoundToOddF64(value, from);
    Value* nearest = Convert(exact, Dtype::kF64, Dtype::kF32);
    Value* back = Convert(nearest, Dtype::kF32, Dtype::kF64);
    Value* bits = As(Dtype::kI32, nearest);
    Value* too_far = ir_.CreateZExt(ir_.CreateFCmpOGT(Abs(back), Abs(exact)), bits->getType());
    Value* inexact = ir_.CreateZExt(ir_.CreateFCmpONE(back, exact), bits->getType());
    return As(Dtype::kF32, ir_.CreateOr(ir_.CreateSub(bits, too_far), inexact));
  }

  Value* RoundToOddF64(Value* value, Dtype from) {
    Value* nearest = Convert(value, from, Dtype::kF64);
    if (from != Dtype::kI64 && from != Dtype::kU64) return nearest;
    constexpr uint64_t kExcess = (1 << (64 - 53)) - 1;
    Value* carry = ir_.CreateAdd(ir_.CreateAnd(value, kExcess), Integer(value, kExcess));
    Value* odd = ir_.CreateAnd(ir_.CreateOr(value, carry), ~kExcess);
    return ir_.CreateSelect(ir_.CreateFCmpOLT(Abs(nearest), Real(nearest, 0x1p53)), nearest,
                            Convert(odd, from, Dtype::kF64));
  }

  // Divides by 2^count, to nearest even.
  Value* ShiftRounding(Value* bits, int count) {
    Value* odd = ir_.CreateAnd(ir_.CreateLShr(bits, count), 1);
    Value* half = ir_.CreateAdd(odd, Integer(bits, (1 << (count - 1)) - 1));
    return ir_.CreateLShr(ir_.CreateAdd(bits, half), count);
  }

  Value* FromBf16(Value* value) {
    return As(Dtype::kF32, ir_.CreateShl(Convert(value, Dtype::kU16, Dtype::kU32), 16));
  }

  Value* ToBf16(Value* value) {
    Value* bits = As(Dtype::kU32, value);
    Value* quiet = ir_.CreateOr(ir_.CreateLShr(bits, 16), 0x40);
    bits = ir_.CreateSelect(ir_.CreateFCmpUNO(value, value), quiet, ShiftRounding(bits, 16));
    return Convert(bits, Dtype::kU32, Dtype::kU16);
  }

  Value* FromF16(Value* value) {
    if (native_f16_) {
      Value* half = ir_.CreateBitCast(value, ShapedLike(value, ir_.getHalfTy()));
      return ir_.CreateFPExt(half, TypeLike(value, Dtype::kF32));
    }
    Value* bits = Convert(value, Dtype::kU16, Dtype::kU32);
    Value* magnitude = ir_.CreateAnd(bits, kF16Sign - 1);
    Value* shifted = ir_.CreateShl(magnitude, 13);
    Value* result = ir_.CreateSelect(Below(magnitude, kF16Infinity),
                                     ir_.CreateAdd(shifted, Integer(bits, kBiasDifference)),
                                     ir_.CreateOr(shifted, kInfinity));
    Value* units = Convert(magnitude, Dtype::kI32, Dtype::kF32);
    Value* subnormal = As(Dtype::kU32, ir_.CreateFMul(units, Real(units, 0x1p-24)));
    result = ir_.CreateSelect(Below(magnitude, kF16LeastNormal), subnormal, result);
    return As(Dtype::kF32, ir_.CreateOr(result, ir_.CreateShl(ir_.CreateAnd(bits, kF16Sign), 16)));
  }

  Value* ToF16(Value* value) {
    if (native_f16_) {
      return As(Dtype::kF16, ir_.CreateFPTrunc(value, ShapedLike(value, ir_.getHalfTy())));
    }
    Value* bits = As(Dtype::kU32, value);
    Value* magnitude = ir_.CreateAnd(bits, kMagnitude);
    Value* result = ShiftRounding(ir_.CreateSub(magnitude, Integer(bits, kBiasDifference)), 13);
    // The last place of 0.5 is that of a subnormal f16, so the addition does the rounding.
    Value* sum = As(Dtype::kU32, ir_.CreateFAdd(As(Dtype::kF32, magnitude), Real(value, 0.5)));
    result = ir_.CreateSelect(Below(magnitude, kLeastNormalF16),
                              ir_.CreateSub(sum, Integer(bits, kOneHalf)), result);
    result = ir_.CreateSelect(Below(magnitude, kBeyondF16), result, Integer(bits, kF16Infinity));
    result = ir_.CreateSelect(Below(magnitude, kInfinity + 1), result, Integer(bits, kF16Nan));
    result = ir_.CreateOr(result, ir_.CreateAnd(ir_.CreateLShr(bits, 16), kF16Sign));
    return Convert(result, Dtype::kU32, Dtype::kU16);
  }

  Builder& ir_;
  const bool native_f16_;
};

}  // namespace

Value* Convert(Builder& ir, const Backend& backend, Value* value, Dtype from, Dtype to) {
  return Converter(ir, backend.ConvertsF16()).Convert(value, from, to);
}

}  // namespace kdyno::codegen
