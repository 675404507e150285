// AArch64, with NEON.
#include "core/codegen/backend.h"
#include "llvm/IR/IntrinsicsAArch64.h"

namespace kdyno::codegen {
namespace {

constexpr int kLanes = 4;

// One factor of each word, widened from an i16 so that a product becomes smlal.
Value* Factor(Builder& ir, Value* words, int bits, int position) {
  Value* factor = ir.CreateAShr(ir.CreateShl(words, 32 - bits * (position + 1)), 32 - bits);
  factor = ir.CreateTrunc(factor, ShapedLike(words, ir.getInt16Ty()));
  return ir.CreateSExt(Broadcast(ir, factor, kLanes),
                       llvm::FixedVectorType::get(ir.getInt32Ty(), kLanes));
}

class Aarch64 final : public Backend {
 public:
  using Backend::Backend;

  bool ConvertsF16() const override { return true; }
  bool MasksLoads(size_t) const override { return false; }
  bool MasksStores(size_t) const override { return false; }

  absl::StatusOr<int> DotLanes(std::string_view intrinsic) const override {
    if (intrinsic == "dot_i8x4" || intrinsic == "dot_i16x2") return kLanes;
    return absl::InvalidArgumentError("it is not for aarch64");
  }

  Value* Dot(Builder& ir, std::string_view intrinsic, Value* sums, Value* a,
             Value* b) const override {
    const int bits = intrinsic == "dot_i8x4" ? 8 : 16;
    if (bits == 8 && machine().Has("dotprod")) {
      llvm::Type* bytes = llvm::FixedVectorType::get(ir.getInt8Ty(), 16);
      a = ir.CreateBitCast(Broadcast(ir, a, kLanes), bytes);
      return ir.CreateIntrinsic(llvm::Intrinsic::aarch64_neon_sdot, {sums->getType(), bytes},
                                {sums, ir.CreateBitCast(b, bytes), a});
    }
    for (int position = 0; position < 32 / bits; ++position) {
      Value* left = Factor(ir, a, bits, position);
      sums = ir.CreateAdd(sums, ir.CreateMul(left, Factor(ir, b, bits, position)));
    }
    return sums;
  }
};

}  // namespace

std::unique_ptr<Backend> MakeAarch64Backend(Machine machine) {
  return std::make_unique<Aarch64>(std::move(machine));
}

}  // namespace kdyno::codegen
