#include "core/codegen/statements.h"

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "core/codegen/expressions.h"
#include "core/codegen/frame.h"
#include "core/codegen/index_bits.h"
#include "core/codegen/indices.h"
#include "core/codegen/memory.h"
#include "core/schedule/tensor_intrinsic.h"

namespace kdyno::codegen {
namespace {

// Of the body of a vectorized loop that must run lane by lane.
constexpr int64_t kMostScalarCopies = 8;

// Emits the body of one function.
class Statements {
 public:
  Statements(const Backend& backend, llvm::Function& function, int index_bits = 64)
      : backend_(backend),
        function_(function),
        ir_(function.getContext()),
        frame_(ir_, function, backend.machine().alignment),
        indices_(ir_, index_bits),
        memory_(ir_, backend, indices_) {}

  void EmitKernel(const Program& program) {
    llvm::Argument* argument = function_.arg_begin();
    for (const auto* buffers : {&program.inputs, &program.outputs}) {
      for (const Buffer& buffer : *buffers) {
        argument->setName(buffer.name);
        argument->addAttr(llvm::Attribute::NoAlias);
        memory_.Enter({&buffer, argument++});
      }
    }
    Emit(ExpandUnrolledLoops(program.body));
    frame_.Return();
  }

 private:
  void Emit(const Block& block) {
    for (const Statement& statement : block) {
      std::visit([&](const auto& kind) { Emit(kind); },
                 static_cast<const Statement::variant&>(statement));
    }
  }

  void Emit(const For& loop) {
    if (loop.type == IterType::kVectorized) return EmitVectorized(loop);
    const Index count = loop.end - loop.begin;
    EmitIf(ir_, count.min() > 0 ? ir_.getTrue() : indices_.Test({count - 1}), [&] {
      if (loop.type == IterType::kParallel && backend_.machine().threads > 1) {
        return EmitParallel(loop);
      }
      Value* begin = indices_.Emit(loop.begin);
      EmitRange(loop.var, begin, indices_.Emit(loop.end), [&] { Emit(loop.body); });
    });
  }

  void Emit(const If& branch) {
    Value* holds = indices_.Test(branch.conditions, lanes_);
    if (LanesOf(holds) == 1) {
      return EmitIf(ir_, holds, [&] { Emit(branch.then); }, [&] { Emit(branch.otherwise); });
    }
    EmitFor(lanes_.Where(ir_, holds), branch.then);
    EmitFor(lanes_.Where(ir_, ir_.CreateNot(holds)), branch.otherwise);
  }

  void Emit(const Store& store) {
    Value* value = Expressions(ir_, backend_, indices_, memory_, lanes_).Emit(store.value);
    memory_.Store(store.element, value, lanes_);
  }

  void Emit(const Allocate& allocate) {
    const std::string& name = allocate.buffer.name;
    memory_.Enter({&allocate.buffer, frame_.Allocate(allocate.buffer)});
    Walk(allocate.body, [&](const Statement& statement) {
      const auto* call = std::get_if<IntrinsicCall>(&statement);
      if (call && call->operands.back().tensor == name && DotLanes(*call) > 1) {
        dot_lanes_[name] = DotLanes(*call);
      }
    });
    Emit(allocate.body);
    dot_lanes_.erase(name);
    memory_.Leave();
  }

  void Emit(const Prefetch& prefetch) { memory_.Prefetch(prefetch.element, prefetch.distant); }

  void Emit(const IntrinsicCall& call) {
    const Stage& meaning = FindTensorIntrinsic(call.intrinsic).value()->meaning.stages[0];
    const int factors = meaning.reduction_axes[0].extent;
    if (meaning.axes.empty()) return EmitSumOfBytes(call, factors);
    const int lanes = DotLanes(call);
    const auto [a, a_first] = Locate(call.operands[0]);
    const auto [b, b_first] = Locate(call.operands[1]);
    const auto [c, c_first] = Locate(call.operands[2]);
    Value* word = ir_.CreateBitCast(memory_.LoadRun(a, a_first, factors), ir_.getInt32Ty());
    for (int j = 0; j < meaning.axes[0].extent; j += lanes) {
      Value* sums = memory_.LoadRun(c, c_first + j, lanes);
      Value* words = ir_.CreateBitCast(memory_.LoadRun(b, b_first + j * factors, lanes * factors),
                                       sums->getType());
      memory_.StoreRun(c, c_first + j, backend_.Dot(ir_, call.intrinsic, sums, word, words));
    }
  }

  void Emit(const GpuInstruction&) { llvm_unreachable("CheckProgram refuses it"); }

  void EmitSumOfBytes(const IntrinsicCall& call, int count) {
    const auto [a, a_first] = Locate(call.operands[0]);
    llvm::SmallVector<Value*> words;
    for (int k = 0; k < count; k += 8) {
      words.push_back(ir_.CreateBitCast(memory_.LoadRun(a, a_first + k, 8), ir_.getInt64Ty()));
    }
    const Expr::Read& sum = call.operands[1];
    memory_.Store(sum, backend_.SumBytes(ir_, memory_.Load(sum, {}), words), {});
  }

  std::pair<Memory::Place, Index> Locate(const Expr::Read& element) const {
    const Memory::Place& place = memory_.Find(element.tensor);
    return {place, place.buffer->Offset(element.subscripts)};
  }

  int DotLanes(const IntrinsicCall& call) const {
    return backend_.DotLanes(call.intrinsic).value();
  }

  void EmitRange(const Var& var, Value* begin, Value* end, absl::FunctionRef<void()> body) {
    EmitLoop(ir_, var.name, begin, end, [&](Value* counter) {
      indices_.Enter({var.name, counter});
      body();
      indices_.Leave();
    });
  }

  void EmitFor(Lanes lanes, const Block& block) {
    std::swap(lanes_, lanes);
    Emit(block);
    std::swap(lanes_, lanes);
  }

  // A register's worth of the widest element in memory. Every loop over a tile should cut it alike,
  // or its registers would be taken apart and put together all the time.
  int ChunkLanes(const For& loop) const {
    const auto named = [&](const std::string& name) -> const Buffer& {
      return *memory_.Find(name).buffer;
    };
    const std::optional<int> required = backend_.ChunkLanes(loop, named);
    int lanes = required.value_or(backend_.machine().vector_bytes);
    const auto fit = [&](const std::string& buffer) {
      if (!required) lanes = std::min(lanes, backend_.machine().LanesOf(named(buffer).dtype));
      if (dot_lanes_.contains(buffer)) lanes = std::min(lanes, dot_lanes_.at(buffer));
    };
    Walk(loop.body, [&](const Statement& statement) {
      const auto* store = std::get_if<Store>(&statement);
      if (store == nullptr) return;
      fit(store->element.tensor);
      for (const Expr::Read* read : ReadsOf(store->value)) fit(read->tensor);
    });
    return lanes;
  }

  void EmitVectorized(const For& loop) {
    const int64_t extent = loop.end.constant();
    const int64_t lanes = ChunkLanes(loop);
    // Substitution settles the conditions and divisions that are the same all through a chunk.
    const auto emit_chunk = [&](const Index& first, int64_t count) {
      const Var lane = {loop.var.name + ".lane", count};
      EmitFor({lane}, Substitute(loop.body, {{loop.var.name, first + lane}}));
    };
    for (int64_t done = 0; done < extent;) {
      const int64_t count = backend_.ShortChunk(std::min(lanes, extent - done));
      const int64_t most_copies =
          count > 1 ? backend_.machine().vector_registers : kMostScalarCopies;
      const Var chunk = {loop.var.name + ".chunk", (extent - done) / count};
      if (extent - done > count * most_copies) {
        EmitRange(chunk, indices_.Integer(0), indices_.Integer(chunk.extent),
                  [&] { emit_chunk(Index(chunk) * count + done, count); });
        done += chunk.extent * count;
      } else {
        emit_chunk(done, count);
        done += count;
      }
    }
  }

  // The closure has a word for each buffer in scope, then for each counter.
  void EmitParallel(const For& loop) {
    llvm::Type* i64 = ir_.getInt64Ty();
    llvm::Function* task =
        NewFunction(*function_.getParent(), function_.getName() + "." + loop.var.name,
                    {ir_.getPtrTy(), i64, i64}, llvm::Function::InternalLinkage);
    Statements inner(backend_, *task);
    const size_t words = memory_.places().size() + indices_.counters().size();
    Value* closure = frame_.Allocate(llvm::ArrayType::get(i64, words), "closure");
    int word = 0;
    const auto pass = [&](Value* value) {
      ir_.CreateStore(value, ir_.CreateConstGEP1_64(i64, closure, word));
      Value* address = inner.ir_.CreateConstGEP1_64(i64, task->getArg(0), word++);
      return inner.ir_.CreateLoad(value->getType(), address, value->getName());
    };
    for (const Memory::Place& place : memory_.places()) {
      inner.memory_.Enter({place.buffer, pass(place.start)});
    }
    for (const auto& [name, value] : indices_.counters()) inner.indices_.Enter({name, pass(value)});
    inner.EmitTask(loop);

    CallExternal(ir_, kParallelFor, ir_.getVoidTy(),
                 {task, closure, indices_.Emit(loop.end - loop.begin),
                  ir_.getInt32(backend_.machine().threads)});
  }

  void EmitTask(const For& loop) {
    Value* origin = indices_.Emit(loop.begin);
    Value* begin = ir_.CreateNSWAdd(function_.getArg(1), origin, "begin");
    Value* end = ir_.CreateNSWAdd(function_.getArg(2), origin, "end");
    EmitIf(ir_, ir_.CreateICmpSLT(begin, end),
           [&] { EmitRange(loop.var, begin, end, [&] { Emit(loop.body); }); });
    frame_.Return();
  }

  const Backend& backend_;
  llvm::Function& function_;
  Builder ir_;
  Frame frame_;
  Indices indices_;
  Memory memory_;
  Lanes lanes_;
  // For the buffers in scope that a tensor intrinsic adds to.
  std::map<std::string, int> dot_lanes_;
};

}  // namespace

void EmitProgram(const Program& program, const Backend& backend, std::string_view entry,
                 llvm::Module& module) {
  const std::vector<llvm::Type*> pointers(program.inputs.size() + program.outputs.size(),
                                          llvm::PointerType::getUnqual(module.getContext()));
  llvm::Function* kernel = NewFunction(module, entry, pointers, llvm::Function::ExternalLinkage);
  const bool is_narrow = module.getDataLayout().getPointerSizeInBits() == 32;
  const int bits = is_narrow ? IndexBits({&program.inputs, &program.outputs}, program.body) : 64;
  Statements(backend, *kernel, bits).EmitKernel(program);
}

}  // namespace kdyno::codegen
