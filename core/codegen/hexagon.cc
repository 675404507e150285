// Hexagon, with the integer vectors of HVX. Floats run as scalars.
#include "core/target/hexagon.h"

#include <bit>

#include "core/codegen/backend.h"
#include "core/codegen/hvx_loops.h"
#include "llvm/IR/IntrinsicsHexagon.h"

namespace kdyno::codegen {
namespace {

namespace intrinsics = llvm::Intrinsic;

constexpr int kWords = kHvxVectorBytes / 4;
// LLVM gives a shorter vector of bytes to the scalar registers, in pieces.
constexpr int kFewestLanes = 16;

// The type that HVX's intrinsics have for any vector.
llvm::Type* WordsType(Builder& ir) { return llvm::FixedVectorType::get(ir.getInt32Ty(), kWords); }

int BytesOf(llvm::Type* type) { return type->getPrimitiveSizeInBits() / 8; }

// The first lanes of `words`, as a vector of that type.
Value* Front(Builder& ir, Value* words, llvm::Type* type) {
  llvm::Type* element = type->getScalarType();
  Value* all = ir.CreateBitCast(
      words, llvm::FixedVectorType::get(element, BytesOf(words->getType()) / BytesOf(element)));
  return Resize(ir, all, BytesOf(type) / BytesOf(element));
}

// The other way: a whole vector that starts with `part`.
Value* AsWords(Builder& ir, Value* part) {
  const int lanes = kHvxVectorBytes / BytesOf(part->getType()->getScalarType());
  return ir.CreateBitCast(Resize(ir, part, lanes), WordsType(ir));
}

// A pair of vectors, which has `bytes` of `even`, then as many of `odd`, and so on.
Value* Shuffle(Builder& ir, Value* even, Value* odd, int bytes) {
  return ir.CreateIntrinsic(intrinsics::hexagon_V6_vshuffvdd_128B, {},
                            {AsWords(ir, odd), AsWords(ir, even), ir.getInt32(-bytes)});
}

// For a part of a vector LLVM loads or stores a whole one, which may end in a page that is not
// there.
bool IsPartOfVector(llvm::Type* type) {
  return BytesOf(type) >= kFewestLanes && BytesOf(type) < kHvxVectorBytes;
}

// The address of the aligned vector that holds the given byte after `address`.
Value* BlockOf(Builder& ir, Value* address, int byte) {
  Value* inside = ir.CreatePtrAdd(address, ir.getInt32(byte));
  return ir.CreateIntrinsic(intrinsics::ptrmask, {ir.getPtrTy(), ir.getInt32Ty()},
                            {inside, ir.getInt32(-kHvxVectorBytes)});
}

class Hexagon final : public Backend {
 public:
  using Backend::Backend;

  bool ConvertsF16() const override { return false; }
  bool MasksLoads(size_t) const override { return false; }
  bool MasksStores(size_t) const override { return false; }

  absl::StatusOr<int> DotLanes(std::string_view intrinsic) const override {
    if (!intrinsic.ends_with("_hvx")) return absl::InvalidArgumentError("it is not for hexagon");
    return intrinsic.starts_with("sum") ? 1 : kWords;
  }

  Value* Dot(Builder& ir, std::string_view intrinsic, Value* sums, Value* a,
             Value* b) const override {
    if (intrinsic == "dot_u8x4_hvx") {
      return ir.CreateIntrinsic(intrinsics::hexagon_V6_vrmpybus_acc_128B, {}, {sums, b, a});
    }
    if (intrinsic == "dot_i8x4_hvx") {
      return ir.CreateIntrinsic(intrinsics::hexagon_V6_vrmpybv_acc_128B, {},
                                {sums, b, Broadcast(ir, a, kWords)});
    }
    // vdmpy saturates. Of two products alone that changes only 2^31, to a value that none has.
    Value* pairs = ir.CreateIntrinsic(intrinsics::hexagon_V6_vdmpyhsat_128B, {}, {b, a});
    Value* saturated = ir.CreateICmpEQ(pairs, llvm::ConstantInt::get(pairs->getType(), INT32_MAX));
    sums = ir.CreateAdd(sums, pairs);
    return ir.CreateSelect(saturated,
                           ir.CreateAdd(sums, llvm::ConstantInt::get(sums->getType(), 1)), sums);
  }

  // In the scalar registers, since adding up the lanes of a vector takes longer.
  Value* SumBytes(Builder& ir, Value* sum, llvm::ArrayRef<Value*> words) const override {
    Value* ones = ir.getInt64(0x0101'0101'0101'0101);
    Value* halves = ir.CreateIntrinsic(intrinsics::hexagon_M5_vrmpybsu, {}, {words[0], ones});
    for (Value* word : words.drop_front()) {
      halves = ir.CreateIntrinsic(intrinsics::hexagon_M5_vrmacbsu, {}, {halves, word, ones});
    }
    Value* low = ir.CreateTrunc(halves, sum->getType());
    return ir.CreateAdd(
        sum, ir.CreateAdd(low, ir.CreateTrunc(ir.CreateLShr(halves, 32), sum->getType())));
  }

  // A whole vector of the narrowest element, whichever are in this loop, so that all the loops over
  // a tile cut it alike. A shuffle makes two vectors.
  std::optional<int> ChunkLanes(const For& loop, BufferNamed buffer_named) const override {
    if (!SuitsHvx(loop, buffer_named)) return 1;
    return InterleavesBytes(loop, buffer_named) ? 2 * kHvxVectorBytes : kHvxVectorBytes;
  }

  int ShortChunk(int lanes) const override {
    return lanes < kFewestLanes ? 1 : static_cast<int>(std::bit_floor<unsigned>(lanes));
  }

  // Loads only the blocks that a part lies in, and rotates it to the front.
  Value* Load(Builder& ir, Value* address, llvm::Type* type, llvm::Align alignment,
              PlainLoad load) const override {
    if (!IsPartOfVector(type)) return load(address, type, alignment);
    const int bytes = BytesOf(type);
    const llvm::Align whole(kHvxVectorBytes);
    if (alignment >= whole) return Front(ir, load(address, WordsType(ir), whole), type);
    Value* first = load(BlockOf(ir, address, 0), WordsType(ir), whole);
    Value* last = alignment >= llvm::Align(bytes)
                      ? first
                      : load(BlockOf(ir, address, bytes - 1), WordsType(ir), whole);
    return Front(ir,
                 ir.CreateIntrinsic(intrinsics::hexagon_V6_valignb_128B, {},
                                    {last, first, ir.CreatePtrToInt(address, ir.getInt32Ty())}),
                 type);
  }

  // Rotates a part and its mask into place, and stores to only the blocks that it lies in.
  bool Store(Builder& ir, Value* address, Value* vector, llvm::Align alignment) const override {
    if (!IsPartOfVector(vector->getType())) return false;
    const int bytes = BytesOf(vector->getType());
    const auto call = [&](intrinsics::ID id, llvm::ArrayRef<Value*> operands) -> Value* {
      return ir.CreateIntrinsic(id, {}, operands);
    };
    const auto store = [&](Value* mask, Value* block, Value* words) {
      call(intrinsics::hexagon_V6_vS32b_qpred_ai_128B, {mask, block, words});
    };
    Value* words = AsWords(ir, vector);
    Value* front = call(intrinsics::hexagon_V6_pred_scalar2_128B, {ir.getInt32(bytes)});
    if (alignment >= llvm::Align(kHvxVectorBytes)) {
      store(front, address, words);
      return true;
    }

    Value* distance = ir.CreatePtrToInt(address, ir.getInt32Ty());
    const auto shift = [&](Value* own, Value* before) {
      return call(intrinsics::hexagon_V6_vlalignb_128B, {own, before, distance});
    };
    const auto mask_of = [&](Value* flags) {
      return call(intrinsics::hexagon_V6_vandvrt_128B, {flags, ir.getInt32(-1)});
    };
    Value* flags = call(intrinsics::hexagon_V6_vandqrt_128B, {front, ir.getInt32(-1)});
    Value* none = llvm::Constant::getNullValue(WordsType(ir));
    words = shift(words, words);
    store(mask_of(shift(flags, none)), BlockOf(ir, address, 0), words);
    if (alignment < llvm::Align(bytes)) {
      store(mask_of(shift(none, flags)), BlockOf(ir, address, bytes - 1), words);
    }
    return true;
  }

  // Of a choice between two floats that were compared, LLVM makes sfmin or sfmax, which drop a NaN.
  Value* Select(Builder& ir, Value* condition, Value* a, Value* b) const override {
    llvm::Type* type = a->getType();
    if (!type->isFloatingPointTy()) return ir.CreateSelect(condition, a, b);
    llvm::Type* bits = ir.getIntNTy(type->getScalarSizeInBits());
    Value* first = ir.CreateBitCast(a, bits);
    return ir.CreateBitCast(ir.CreateSelect(condition, first, ir.CreateBitCast(b, bits)), type);
  }

  // HVX takes two instructions to multiply 32 words, and one for 64 halves, which hold any product
  // of signed bytes.
  Value* Multiply(Builder& ir, Value* a, Value* b) const override {
    const auto byte_in = [](Value* wide) -> Value* {
      auto* widening = llvm::dyn_cast<llvm::SExtInst>(wide);
      return widening && widening->getSrcTy()->isIntOrIntVectorTy(8) ? widening->getOperand(0)
                                                                     : nullptr;
    };
    if (LanesOf(a) == 1 || !byte_in(a) || !byte_in(b)) return ir.CreateMul(a, b);
    llvm::Type* halves = ShapedLike(a, ir.getInt16Ty());
    Value* left = ir.CreateSExt(byte_in(a), halves);
    return ir.CreateSExt(ir.CreateMul(left, ir.CreateSExt(byte_in(b), halves)), a->getType());
  }

  Value* Interleave(Builder& ir, int ways, absl::FunctionRef<Value*(int)> run) const override {
    Value* first = run(0);
    llvm::Type* element = first->getType()->getScalarType();
    Value* pair = Shuffle(ir, first, run(1), BytesOf(element));
    if (ways == 4) {
      Value* third = run(2);
      pair = Shuffle(ir, pair, Shuffle(ir, third, run(3), 1), 2);
    }
    return Front(ir, pair, llvm::FixedVectorType::get(element, ways * LanesOf(first)));
  }
};

}  // namespace

std::unique_ptr<Backend> MakeHexagonBackend(Machine machine) {
  return std::make_unique<Hexagon>(std::move(machine));
}

}  // namespace kdyno::codegen
