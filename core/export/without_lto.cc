// For link-time optimisation, which nothing here uses, lld refers to every pass and back end of
// LLVM. These definitions take the place of LLVM's, and so keep those out of the program.
#include "llvm/LTO/LTOBackend.h"

// All that others use of LTOBackend.cpp. Only bitcode among the inputs would lead here.
namespace llvm::lto {
namespace {

[[noreturn]] void Absent() { reportFatalInternalError("kdyno has no link-time optimisation"); }

}  // namespace

// NOLINTBEGIN(performance-unnecessary-value-param): the signatures are LLVM's.
bool opt(const Config&, TargetMachine*, unsigned, Module&, bool, ModuleSummaryIndex*,
         const ModuleSummaryIndex*, const std::vector<uint8_t>&) {
  Absent();
}
Error backend(const Config&, AddStreamFn, unsigned, Module&, ModuleSummaryIndex&) { Absent(); }
Error thinBackend(const Config&, unsigned, AddStreamFn, Module&, const ModuleSummaryIndex&,
                  const FunctionImporter::ImportMapTy&, const GVSummaryMapTy&,
                  MapVector<StringRef, BitcodeModule>*, bool, AddStreamFn,
                  const std::vector<uint8_t>&) {
  Absent();
}
Error finalizeOptimizationRemarks(LLVMRemarkFileHandle) { Absent(); }
Error Config::addSaveTemps(std::string, bool, const DenseSet<StringRef>&) { Absent(); }
// NOLINTEND(performance-unnecessary-value-param)

}  // namespace llvm::lto

// The back ends that kdyno has no use for. To generate code for one, remove its line.
#define KDYNO_OMIT_TARGET(name)                         \
  extern "C" void LLVMInitialize##name##TargetInfo() {} \
  extern "C" void LLVMInitialize##name##Target() {}     \
  extern "C" void LLVMInitialize##name##TargetMC() {}   \
  extern "C" void LLVMInitialize##name##AsmPrinter() {} \
  extern "C" void LLVMInitialize##name##AsmParser() {}

KDYNO_OMIT_TARGET(AMDGPU)
KDYNO_OMIT_TARGET(ARM)
KDYNO_OMIT_TARGET(AVR)
KDYNO_OMIT_TARGET(BPF)
KDYNO_OMIT_TARGET(Lanai)
KDYNO_OMIT_TARGET(LoongArch)
KDYNO_OMIT_TARGET(MSP430)
KDYNO_OMIT_TARGET(Mips)
KDYNO_OMIT_TARGET(PowerPC)
KDYNO_OMIT_TARGET(RISCV)
KDYNO_OMIT_TARGET(SPIRV)
KDYNO_OMIT_TARGET(Sparc)
KDYNO_OMIT_TARGET(SystemZ)
KDYNO_OMIT_TARGET(VE)
KDYNO_OMIT_TARGET(WebAssembly)
KDYNO_OMIT_TARGET(XCore)
