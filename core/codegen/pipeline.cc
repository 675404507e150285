#include "core/codegen/pipeline.h"

#include <map>
#include <memory>
#include <mutex>
#include <string_view>

#include "absl/algorithm/container.h"
#include "absl/base/no_destructor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/codegen/wide_accesses.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/Analysis/TypeBasedAliasAnalysis.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/OptBisect.h"
#include "llvm/IR/Verifier.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Transforms/Scalar.h"

namespace kdyno::codegen {
namespace {

// By name, so that a program links no other back end.
void RegisterTargets() {
  LLVMInitializeX86TargetInfo();
  LLVMInitializeX86Target();
  LLVMInitializeX86TargetMC();
  LLVMInitializeX86AsmPrinter();
  LLVMInitializeAArch64TargetInfo();
  LLVMInitializeAArch64Target();
  LLVMInitializeAArch64TargetMC();
  LLVMInitializeAArch64AsmPrinter();
  LLVMInitializeNVPTXTargetInfo();
  LLVMInitializeNVPTXTarget();
  LLVMInitializeNVPTXTargetMC();
  LLVMInitializeNVPTXAsmPrinter();
  LLVMInitializeHexagonTargetInfo();
  LLVMInitializeHexagonTarget();
  LLVMInitializeHexagonTargetMC();
  LLVMInitializeHexagonAsmPrinter();
}

void AddAnalyses(llvm::legacy::PassManager& passes, llvm::TargetMachine& machine) {
  passes.add(llvm::createTargetTransformInfoWrapperPass(machine.getTargetIRAnalysis()));
  passes.add(llvm::createTypeBasedAAWrapperPass());
}

// The schedule has shaped the loops already. What is left is to put tiles in registers, to share
// what unrolled copies have in common, and to move out of each loop what does not depend on it.
void Optimize(llvm::Module& module, llvm::TargetMachine& machine) {
  llvm::legacy::PassManager passes;
  AddAnalyses(passes, machine);
  passes.add(llvm::createSROAPass());
  passes.add(llvm::createEarlyCSEPass());
  passes.add(llvm::createLICMPass());
  passes.run(module);
  if (machine.getTargetTriple().isNVPTX()) WidenAccesses(module, machine);
}

// In LLVM 22 these make wrong code for Hexagon. Its options could turn them off, but lld resets
// those.
constexpr std::string_view kFaultyPasses[] = {
    // Both work out anew which registers are live, and miss some vectors, whose copies then go.
    "hexagon-rdf-opt",
    "amode-opt",
    // It can give a store another register than its address. What it hides is mostly stalls.
    "pipeliner",
    // To align neighbouring loads, it reads a vector past their end.
    "hexagon-vc",
};

class WithoutFaultyPasses final : public llvm::OptPassGate {
 public:
  bool isEnabled() const override { return true; }
  bool shouldRunPass(llvm::StringRef pass, llvm::StringRef /*function*/) const override {
    return !absl::c_contains(kFaultyPasses, std::string_view(pass));
  }
};

}  // namespace

absl::StatusOr<llvm::TargetMachine*> TargetMachineFor(const Machine& machine) {
  static std::once_flag registered;
  std::call_once(registered, RegisterTargets);

  const llvm::Triple triple(llvm::Triple::normalize(machine.triple));
  const std::string baseline = triple.isX86() ? "x86-64" : "generic";
  const std::string& cpu = machine.processor.cpu.empty() ? baseline : machine.processor.cpu;
  const std::string features = absl::StrJoin(machine.processor.attributes, ",");
  thread_local std::map<std::string, std::unique_ptr<llvm::TargetMachine>> known;
  std::unique_ptr<llvm::TargetMachine>& found =
      known[absl::StrCat(machine.triple, " ", cpu, " ", features)];
  if (found == nullptr) {
    std::string error;
    const llvm::Target* target = llvm::TargetRegistry::lookupTarget(triple, error);
    if (target == nullptr) return absl::InvalidArgumentError(error);
    llvm::TargetOptions options;
    options.MCOptions.AsmVerbose = true;
    found.reset(target->createTargetMachine(triple, cpu, features, options, llvm::Reloc::PIC_));
    // Below this level, Hexagon calls a routine to save its registers.
    if (machine.hvx) found->setOptLevel(llvm::CodeGenOptLevel::Aggressive);
  }
  return found.get();
}

absl::StatusOr<std::string> RunPipeline(llvm::Module& module, llvm::TargetMachine& machine,
                                        CodeFormat format) {
  llvm::SmallString<0> output;
  llvm::raw_svector_ostream stream(output);
  if (llvm::verifyModule(module, &stream)) {
    return absl::InternalError("the generated IR is malformed: " + std::string(output));
  }

  if (machine.getTargetTriple().getArch() == llvm::Triple::hexagon) {
    static absl::NoDestructor<WithoutFaultyPasses> gate;
    module.getContext().setOptPassGate(*gate);
  }
  Optimize(module, machine);
  llvm::legacy::PassManager passes;
  AddAnalyses(passes, machine);
  const auto type = format == CodeFormat::kObject ? llvm::CodeGenFileType::ObjectFile
                                                  : llvm::CodeGenFileType::AssemblyFile;
  if (format != CodeFormat::kLlvm && machine.addPassesToEmitFile(passes, stream, nullptr, type)) {
    return absl::InvalidArgumentError("LLVM writes no code for " + machine.getTargetTriple().str());
  }
  passes.run(module);
  if (format == CodeFormat::kLlvm) module.print(stream, nullptr);
  return std::string(output);
}

}  // namespace kdyno::codegen
