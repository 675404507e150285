#include "core/codegen/memory.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "llvm/IR/MDBuilder.h"

namespace kdyno::codegen {
namespace {

using Place = Memory::Place;

int64_t ElementBytes(const Place& place) { return InfoOf(place.buffer->dtype).size; }

bool AlwaysInBounds(const Place& place, const Index& first, int count = 1) {
  return first.min() >= 0 && (first.max() + count) * ElementBytes(place) <= place.buffer->bytes();
}

// No other thread sees it, and it moves to registers if all its accesses are plain and constant.
bool MayBeRegisters(const Place& place, const Index& offset) {
  return llvm::isa<llvm::AllocaInst>(place.start) && offset.AsConstant();
}

// Gives each buffer a type of its own, which tells LLVM that no two overlap.
llvm::Instruction* Tag(const Place& place, llvm::Instruction* access) {
  llvm::MDBuilder metadata(access->getContext());
  llvm::MDNode* type =
      metadata.createTBAAScalarTypeNode(place.buffer->name, metadata.createTBAARoot("buffers"));
  access->setMetadata(llvm::LLVMContext::MD_tbaa, metadata.createTBAAStructTagNode(type, type, 0));
  if (place.constant) {
    access->setMetadata(llvm::LLVMContext::MD_invariant_load,
                        llvm::MDNode::get(access->getContext(), {}));
  }
  return access;
}

// A mask for `count` lanes, or null for all, with idle lanes added up to a power of two.
Value* PadMask(Builder& ir, Value* mask, int count) {
  if (mask == nullptr) mask = Broadcast(ir, ir.getTrue(), count);
  llvm::SmallVector<int> sources(std::bit_ceil<unsigned>(count), count);
  std::iota(sources.begin(), sources.begin() + count, 0);
  return ir.CreateShuffleVector(mask, llvm::Constant::getNullValue(mask->getType()), sources);
}

// Unlike LLVM's reductions, these fold for a constant mask.
Value* BitsOf(Builder& ir, Value* mask) {
  return ir.CreateBitCast(mask, ir.getIntNTy(LanesOf(mask)));
}
Value* AllOf(Builder& ir, Value* mask) {
  if (const auto* known = llvm::dyn_cast<llvm::Constant>(mask)) {
    return ir.getInt1(known->isAllOnesValue());
  }
  return ir.CreateIsNull(ir.CreateNot(BitsOf(ir, mask)));
}
Value* AnyOf(Builder& ir, Value* mask) {
  if (const auto* known = llvm::dyn_cast<llvm::Constant>(mask)) {
    return ir.getInt1(!known->isNullValue());
  }
  return ir.CreateIsNotNull(BitsOf(ir, mask));
}

Value* Reverse(Builder& ir, Value* vector) {
  return vector ? ir.CreateVectorReverse(vector) : nullptr;
}

}  // namespace

const Place& Memory::Find(std::string_view name) const {
  return *std::ranges::find_if(places_,
                               [&](const Place& place) { return place.buffer->name == name; });
}

Value* Memory::Load(const Expr::Read& element, const Lanes& lanes) {
  const Place& place = Find(element.tensor);
  const Index offset = place.buffer->Offset(element.subscripts);
  Value* mask = AlwaysInBounds(place, offset) ? nullptr : lanes.mask;
  Value* value = lanes.Vary(offset) ? LoadLanes(place, offset, {lanes.var, mask})
                                    : LoadOne(place, offset, mask ? AnyOf(ir_, mask) : nullptr);
  return FromStored(ir_, place.buffer->dtype, value);
}

void Memory::Store(const Expr::Read& element, Value* value, const Lanes& lanes) {
  const Place& place = Find(element.tensor);
  const Index offset = place.buffer->Offset(element.subscripts);
  value = ToStored(ir_, place.buffer->dtype, value);
  if (lanes.count() == 1) return StoreWhole(place, offset, value);

  value = Broadcast(ir_, value, lanes.count());
  const std::optional<int64_t> stride = offset.StrideOf(lanes.var.name);
  if (stride == 1) return StoreRun(place, lanes.At(offset, 0), value, lanes.mask);
  if (stride == -1) {
    Value* reversed = Reverse(ir_, value);
    return StoreRun(place, lanes.At(offset, lanes.count() - 1), reversed, Reverse(ir_, lanes.mask));
  }
  for (int lane = 0; lane < lanes.count(); ++lane) {
    EmitIf(ir_, lanes.mask ? ir_.CreateExtractElement(lanes.mask, lane) : ir_.getTrue(), [&] {
      StoreWhole(place, lanes.At(offset, lane), ir_.CreateExtractElement(value, lane));
    });
  }
}

void Memory::Prefetch(const Expr::Read& element, bool distant) {
  Value* address = Address(element);
  // For reading, into the second or the first cache, as data.
  ir_.CreateIntrinsic(llvm::Intrinsic::prefetch, {ir_.getPtrTy()},
                      {address, ir_.getInt32(0), ir_.getInt32(distant ? 2 : 3), ir_.getInt32(1)});
}

Value* Memory::Address(const Expr::Read& element) {
  const Place& place = Find(element.tensor);
  return Address(place, place.buffer->Offset(element.subscripts));
}

Value* Memory::LoadRun(const Place& place, const Index& first, int count, Value* mask) {
  llvm::Type* element = StoredTypeOf(ir_, place.buffer->dtype);
  const int padded = std::bit_ceil<unsigned>(count);
  const auto whole = [&] {
    return LoadWhole(place, first, llvm::FixedVectorType::get(element, count));
  };
  const auto masked = [&] {
    llvm::Type* type = llvm::FixedVectorType::get(element, padded);
    Value* address = Address(place, first);
    llvm::CallInst* load =
        ir_.CreateMaskedLoad(type, address, llvm::Align(ElementBytes(place)),
                             PadMask(ir_, mask, count), llvm::Constant::getNullValue(type));
    return Resize(ir_, Tag(place, load), count);
  };
  const bool cheap = backend_.MasksLoads(ElementBytes(place));
  if (mask) return cheap ? masked() : EmitChoice(ir_, AllOf(ir_, mask), whole, masked);
  return cheap && count != padded && !MayBeRegisters(place, first) ? masked() : whole();
}

void Memory::StoreRun(const Place& place, const Index& first, Value* vector, Value* mask) {
  const int count = LanesOf(vector);
  const int padded = std::bit_ceil<unsigned>(count);
  const auto whole = [&] { StoreWhole(place, first, vector); };
  const auto masked = [&] {
    Value* address = Address(place, first);
    Value* wide = Resize(ir_, vector, padded);
    Tag(place, ir_.CreateMaskedStore(wide, address, llvm::Align(ElementBytes(place)),
                                     PadMask(ir_, mask, count)));
  };
  if (MayBeRegisters(place, first) && AlwaysInBounds(place, first, count)) {
    if (mask) vector = ir_.CreateSelect(mask, vector, LoadRun(place, first, count));
    return whole();
  }
  const bool cheap = backend_.MasksStores(ElementBytes(place));
  if (mask) return cheap ? masked() : EmitIf(ir_, AllOf(ir_, mask), whole, masked);
  return cheap && count != padded ? masked() : whole();
}

Value* Memory::LoadLanes(const Place& place, const Index& offset, const Lanes& lanes) {
  const int count = lanes.count();
  const std::optional<int64_t> stride = offset.StrideOf(lanes.var.name);
  if (stride == 1) return LoadRun(place, lanes.At(offset, 0), count, lanes.mask);
  if (stride == -1) {
    Value* mask = Reverse(ir_, lanes.mask);
    return Reverse(ir_, LoadRun(place, lanes.At(offset, count - 1), count, mask));
  }
  if (Value* vector = LoadInterleaved(place, offset, lanes)) return vector;
  if (Value* vector = LoadClusters(place, offset, lanes)) return vector;

  // On most processors, a gather instruction is no faster than this.
  Value* vector = llvm::PoisonValue::get(
      llvm::FixedVectorType::get(StoredTypeOf(ir_, place.buffer->dtype), count));
  for (int lane = 0; lane < count; ++lane) {
    Value* wanted = lanes.mask ? ir_.CreateExtractElement(lanes.mask, lane) : nullptr;
    vector = ir_.CreateInsertElement(vector, LoadOne(place, lanes.At(offset, lane), wanted), lane);
  }
  return vector;
}

Value* Memory::LoadInterleaved(const Place& place, const Index& offset, const Lanes& lanes) {
  const std::optional<Interleaving> runs = Interleaving::Of(offset, lanes.var);
  if (!runs || lanes.mask) return nullptr;
  return backend_.Interleave(ir_, runs->ways, [&](int way) {
    return LoadRun(place, lanes.At(offset, 0) + way * runs->distance, lanes.count() / runs->ways);
  });
}

Value* Memory::LoadClusters(const Place& place, const Index& offset, const Lanes& lanes) {
  const int count = lanes.count();
  const Index origin = lanes.At(offset, 0);
  if (lanes.mask || MayBeRegisters(place, origin)) return nullptr;
  llvm::SmallVector<int64_t> distances;
  for (int lane = 0; lane < count; ++lane) {
    const std::optional<int64_t> distance = (lanes.At(offset, lane) - origin).AsConstant();
    if (!distance) return nullptr;
    distances.push_back(*distance);
  }

  // Windows of a power of two cover the elements, and stay between the first and the last.
  llvm::SmallVector<int64_t> sorted = distances;
  std::ranges::sort(sorted);
  const int64_t widest =
      std::bit_floor<uint64_t>(std::min<int64_t>(count, sorted.back() - sorted.front() + 1));
  llvm::SmallVector<std::pair<int64_t, int>> windows;
  for (const int64_t* next = sorted.begin(); next != sorted.end();) {
    const int64_t first = *next;
    next = std::ranges::lower_bound(sorted, first + widest);
    const int width = std::bit_ceil<uint64_t>(next[-1] - first + 1);
    windows.emplace_back(std::min(first, sorted.back() + 1 - width), width);
  }
  if (std::ssize(windows) * 2 > count) return nullptr;

  Value* vector = nullptr;
  llvm::SmallVector<int> sources(count, llvm::PoisonMaskElem);
  for (const auto& [first, width] : windows) {
    Value* window = Resize(ir_, LoadRun(place, origin + first, width), count);
    for (int lane = 0; lane < count; ++lane) {
      if (sources[lane] != llvm::PoisonMaskElem) {
        sources[lane] = count + lane;
      } else if (distances[lane] >= first && distances[lane] < first + width) {
        sources[lane] = distances[lane] - first;
      }
    }
    vector = vector ? ir_.CreateShuffleVector(window, vector, sources)
                    : ir_.CreateShuffleVector(window, sources);
  }
  return vector;
}

Value* Memory::LoadOne(const Place& place, const Index& offset, Value* wanted) {
  llvm::Type* type = StoredTypeOf(ir_, place.buffer->dtype);
  if (wanted == nullptr) return LoadWhole(place, offset, type);
  // An idle lane reads the buffer's first element, which spares a branch.
  Value* address = ir_.CreateSelect(wanted, Address(place, offset), place.start);
  return Tag(place, ir_.CreateLoad(type, address));
}

llvm::Align Memory::AlignmentOf(const Place& place, const Index& first, llvm::Type* type) const {
  // LLVM would round an aligned load of three elements up to four.
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(type);
  if (vector ? !std::has_single_bit(vector->getNumElements()) : !backend_.MergesAccesses()) {
    return llvm::Align(ElementBytes(place));
  }
  int64_t step = first.constant();
  for (const Index::Term& term : first.terms()) step = std::gcd(step, term.factor);
  return llvm::Align(std::gcd(step * ElementBytes(place), backend_.machine().alignment));
}

Value* Memory::LoadWhole(const Place& place, const Index& first, llvm::Type* type) {
  const auto load = [&](Value* address, llvm::Type* loaded, llvm::Align alignment) -> Value* {
    return Tag(place, ir_.CreateAlignedLoad(loaded, address, alignment));
  };
  Value* address = Address(place, first);
  const llvm::Align alignment = AlignmentOf(place, first, type);
  return MayBeRegisters(place, first) ? load(address, type, alignment)
                                      : backend_.Load(ir_, address, type, alignment, load);
}

void Memory::StoreWhole(const Place& place, const Index& first, Value* value) {
  Value* address = Address(place, first);
  const llvm::Align alignment = AlignmentOf(place, first, value->getType());
  if (!MayBeRegisters(place, first) && backend_.Store(ir_, address, value, alignment)) return;
  Tag(place, ir_.CreateAlignedStore(value, address, alignment));
}

Value* Memory::Address(const Place& place, const Index& offset) {
  return indices_.Address(StoredTypeOf(ir_, place.buffer->dtype), place.start, offset);
}

}  // namespace kdyno::codegen
