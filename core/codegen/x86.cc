// x86-64, from SSE2 to AVX-512.
#include <algorithm>
#include <array>

#include "core/codegen/backend.h"
#include "llvm/IR/IntrinsicsX86.h"

namespace kdyno::codegen {
namespace {

namespace intrinsics = llvm::Intrinsic;

// Calls whichever of an instruction's forms, for 128, 256 and 512 bits, fits the operands.
Value* CallByWidth(Builder& ir, std::array<intrinsics::ID, 3> forms,
                   llvm::SmallVector<Value*> operands) {
  const int bits = operands[0]->getType()->getPrimitiveSizeInBits();
  const intrinsics::ID form = forms[bits / 256];
  const llvm::FunctionType* type = intrinsics::getType(ir.getContext(), form);
  for (size_t i = 0; i < operands.size(); ++i) {
    operands[i] = ir.CreateBitCast(operands[i], type->getParamType(i));
  }
  return ir.CreateIntrinsic(form, {}, operands);
}

Value* Pmaddwd(Builder& ir, Value* a, Value* b) {
  return CallByWidth(ir,
                     {intrinsics::x86_sse2_pmadd_wd, intrinsics::x86_avx2_pmadd_wd,
                      intrinsics::x86_avx512_pmaddw_d_512},
                     {a, b});
}

Value* Vpdpbusd(Builder& ir, Value* sums, Value* unsigned_bytes, Value* signed_bytes) {
  return CallByWidth(ir,
                     {intrinsics::x86_avx512_vpdpbusd_128, intrinsics::x86_avx512_vpdpbusd_256,
                      intrinsics::x86_avx512_vpdpbusd_512},
                     {sums, unsigned_bytes, signed_bytes});
}

// The even bytes and the odd ones, as i16s. pmaddubsw would save this step, but it saturates.
std::array<Value*, 2> WidenBytes(Builder& ir, Value* words) {
  Value* pairs =
      ir.CreateBitCast(words, llvm::FixedVectorType::get(ir.getInt16Ty(), LanesOf(words) * 2));
  return {ir.CreateAShr(ir.CreateShl(pairs, 8), 8), ir.CreateAShr(pairs, 8)};
}

class X86 final : public Backend {
 public:
  using Backend::Backend;

  bool ConvertsF16() const override { return machine().Has("f16c"); }

  bool MasksLoads(size_t element_bytes) const override {
    return machine().Has(element_bytes >= 4 ? "avx" : "avx512bw");
  }

  // AVX has masked stores too, but AMD's processors run them from microcode.
  bool MasksStores(size_t element_bytes) const override {
    return machine().Has(element_bytes >= 4 ? "avx512f" : "avx512bw");
  }

  absl::StatusOr<int> DotLanes(std::string_view intrinsic) const override {
    const int widest = machine().vector_bytes / 4;
    if (intrinsic == "dot_i8x4" || intrinsic == "dot_i16x2") {
      return std::min(widest, machine().Has("avx2") ? 8 : 4);
    }
    if (intrinsic != "dot_i8x4_vnni" && intrinsic != "dot_u8x4_vnni") {
      return absl::InvalidArgumentError("it is not for x86_64");
    }
    if (machine().Has("avx512vnni")) return machine().Has("avx512vl") ? widest : 16;
    if (machine().Has("avxvnni")) return std::min(widest, 8);
    return absl::InvalidArgumentError("it needs avx512vnni or avxvnni");
  }

  Value* Dot(Builder& ir, std::string_view intrinsic, Value* sums, Value* a,
             Value* b) const override {
    a = Broadcast(ir, a, LanesOf(b));
    if (intrinsic == "dot_i16x2") return ir.CreateAdd(sums, Pmaddwd(ir, a, b));
    if (intrinsic == "dot_i8x4") {
      const auto [a_even, a_odd] = WidenBytes(ir, a);
      const auto [b_even, b_odd] = WidenBytes(ir, b);
      sums = ir.CreateAdd(sums, Pmaddwd(ir, a_even, b_even));
      return ir.CreateAdd(sums, Pmaddwd(ir, a_odd, b_odd));
    }
    if (intrinsic == "dot_u8x4_vnni") return Vpdpbusd(ir, sums, b, a);
    // One side must be unsigned: a * b == (a + 128) * b - 128 * b. A tile's rows share the excess.
    Value* bias = llvm::ConstantInt::get(a->getType(), 0x80808080);
    Value* excess = Vpdpbusd(ir, llvm::Constant::getNullValue(sums->getType()), bias, b);
    return ir.CreateSub(Vpdpbusd(ir, sums, ir.CreateXor(a, bias), b), excess);
  }
};

}  // namespace

std::unique_ptr<Backend> MakeX86Backend(Machine machine) {
  return std::make_unique<X86>(std::move(machine));
}

}  // namespace kdyno::codegen
