#include "core/codegen/gpu_statements.h"

#include <algorithm>
#include <map>
#include <set>
#include <string>

#include "core/codegen/expressions.h"
#include "core/codegen/gpu_instructions.h"
#include "core/codegen/index_bits.h"
#include "core/schedule/gpu/blocks.h"
#include "llvm/IR/IntrinsicsNVPTX.h"

namespace kdyno::codegen {
namespace {

constexpr unsigned kGlobalSpace = 1;
constexpr unsigned kSharedSpace = 3;
constexpr int64_t kMostRegisterBytes = 1024;

// Emits what each thread runs.
class GpuStatements {
 public:
  GpuStatements(const GpuLaunch& launch, const Backend& backend, llvm::Function& function, int bits)
      : launch_(launch),
        backend_(backend),
        function_(function),
        ir_(llvm::BasicBlock::Create(function.getContext(), "entry", &function)),
        indices_(ir_, bits),
        memory_(ir_, backend, indices_) {
    for (const auto& [name, special] :
         {std::pair(kBlockVar, llvm::Intrinsic::nvvm_read_ptx_sreg_ctaid_x),
          {kThreadVar, llvm::Intrinsic::nvvm_read_ptx_sreg_tid_x}}) {
      llvm::CallInst* value = ir_.CreateIntrinsic(special, {}, {}, name);
      const int64_t extent = name == kBlockVar ? launch.blocks : launch.threads;
      value->addRangeRetAttr({llvm::APInt(32, 0), llvm::APInt(32, extent)});
      indices_.Enter({std::string(name), ir_.CreateZExt(value, ir_.getIntNTy(bits))});
    }
  }

  void EmitKernel(const GpuProgram& program) {
    std::set<std::string> written;
    for (const Statement& statement : launch_.body) {
      gpu::WalkElements(statement, [&](const Expr::Read& element, gpu::Touch touch) {
        if (touch == gpu::Touch::kWrite) written.insert(element.tensor);
      });
    }
    llvm::Argument* argument = function_.arg_begin();
    for (const auto* buffers : {&program.inputs, &program.outputs}) {
      for (const Buffer& buffer : *buffers) {
        argument->setName(buffer.name);
        memory_.Enter({&buffer, argument++, !written.contains(buffer.name)});
      }
    }
    for (const Buffer& buffer : program.temporaries) {
      argument->setName("workspace");
      memory_.Enter(
          {&buffer, Within(program.workspace, argument, buffer), !written.contains(buffer.name)});
    }
    Emit(ExpandUnrolledLoops(launch_.body));
    ir_.CreateRetVoid();
  }

 private:
  void Emit(const Block& block) {
    for (const Statement& statement : block) {
      std::visit([&](const auto& kind) { Emit(kind); },
                 static_cast<const Statement::variant&>(statement));
    }
  }

  void Emit(const For& loop) {
    if (gpu::IsThread(loop.var)) return Emit(loop.body);
    EmitLoop(ir_, loop.var.name, indices_.Emit(loop.begin), indices_.Emit(loop.end),
             [&](Value* counter) {
               indices_.Enter({loop.var.name, counter});
               Emit(loop.body);
               indices_.Leave();
             });
  }

  void Emit(const If& branch) {
    EmitIf(
        ir_, indices_.Test(branch.conditions), [&] { Emit(branch.then); },
        [&] { Emit(branch.otherwise); });
  }

  void Emit(const Store& store) {
    memory_.Store(store.element,
                  Expressions(ir_, backend_, indices_, memory_, {}).Emit(store.value), {});
  }

  void Emit(const Allocate& allocate) {
    const Buffer& buffer = allocate.buffer;
    memory_.Enter({&buffer, allocate.shared ? Within(launch_.shared, SharedMemory(), buffer)
                                            : AllocateLocal(buffer)});
    Emit(allocate.body);
    memory_.Leave();
  }

  void Emit(const GpuInstruction& instruction) { EmitGpuInstruction(ir_, memory_, instruction); }

  void Emit(const Prefetch&) { llvm_unreachable("lowering for a GPU refuses it"); }
  void Emit(const IntrinsicCall&) { llvm_unreachable("CheckProgram refuses it"); }

  Value* Within(const Arena& arena, Value* start, const Buffer& buffer) {
    return ir_.CreateConstGEP1_64(ir_.getInt8Ty(), start, arena.offsets.at(buffer.name));
  }

  // It is dynamic, since only that can exceed 48 KiB. No entry can have its name.
  Value* SharedMemory() {
    llvm::Module& module = *function_.getParent();
    llvm::Type* bytes = llvm::ArrayType::get(ir_.getInt8Ty(), 0);
    return module.getOrInsertGlobal("shared$", bytes, [&] {
      auto* memory = new llvm::GlobalVariable(
          module, bytes, /*isConstant=*/false, llvm::GlobalValue::ExternalLinkage, nullptr,
          "shared$", nullptr, llvm::GlobalValue::NotThreadLocal, kSharedSpace);
      memory->setAlignment(llvm::Align(128));
      return memory;
    });
  }

  Value* AllocateLocal(const Buffer& buffer) {
    Builder prologue(&function_.getEntryBlock(), function_.getEntryBlock().begin());
    llvm::Type* type = llvm::ArrayType::get(StoredTypeOf(ir_, buffer.dtype),
                                            buffer.bytes() / InfoOf(buffer.dtype).size);
    llvm::AllocaInst* memory = prologue.CreateAlloca(type, nullptr, buffer.name);
    memory->setAlignment(llvm::Align(backend_.machine().alignment));
    // Otherwise an element that is stored under a condition stays alive all around an outer loop.
    if (buffer.bytes() <= kMostRegisterBytes) ir_.CreateStore(llvm::UndefValue::get(type), memory);
    return memory;
  }

  const GpuLaunch& launch_;
  const Backend& backend_;
  llvm::Function& function_;
  Builder ir_;
  Indices indices_;
  Memory memory_;
};

}  // namespace

void EmitLaunch(const GpuProgram& program, const GpuLaunch& launch, const Backend& backend,
                std::string_view entry, llvm::Module& module) {
  const std::vector<llvm::Type*> pointers(
      program.inputs.size() + program.outputs.size() + !program.temporaries.empty(),
      llvm::PointerType::get(module.getContext(), kGlobalSpace));
  llvm::Function* kernel = NewFunction(module, entry, pointers, llvm::Function::ExternalLinkage);
  kernel->setCallingConv(llvm::CallingConv::PTX_Kernel);
  kernel->setConvergent();
  for (llvm::Argument& pointer : kernel->args()) pointer.addAttr(llvm::Attribute::NoAlias);
  // ptxas then takes no more registers than such a block can have.
  kernel->addFnAttr("nvvm.reqntid", std::to_string(launch.threads));
  if (launch.resident_blocks > 1)
    kernel->addFnAttr("nvvm.minctasm", std::to_string(launch.resident_blocks));
  const int bits =
      IndexBits({&program.inputs, &program.outputs, &program.temporaries}, launch.body);
  GpuStatements(launch, backend, *kernel, bits).EmitKernel(program);
}

}  // namespace kdyno::codegen
