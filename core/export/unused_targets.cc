// lld initialises each of LLVM's back ends, for link-time optimisation, which nothing here uses.
// These take the place of the ones that kdyno has no use for, and keep them out of the program.
// To generate code for one, remove its line.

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
KDYNO_OMIT_TARGET(Hexagon)
KDYNO_OMIT_TARGET(Lanai)
KDYNO_OMIT_TARGET(LoongArch)
KDYNO_OMIT_TARGET(MSP430)
KDYNO_OMIT_TARGET(Mips)
KDYNO_OMIT_TARGET(NVPTX)
KDYNO_OMIT_TARGET(PowerPC)
KDYNO_OMIT_TARGET(RISCV)
KDYNO_OMIT_TARGET(SPIRV)
KDYNO_OMIT_TARGET(Sparc)
KDYNO_OMIT_TARGET(SystemZ)
KDYNO_OMIT_TARGET(VE)
KDYNO_OMIT_TARGET(WebAssembly)
KDYNO_OMIT_TARGET(XCore)
