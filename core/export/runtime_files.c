// In C, because C++ has no #embed yet.
#include "core/export/runtime_files.h"

#include <elf.h>

static const unsigned char kX86ParallelFor[] = {
#embed "core/export/x86_64/parallel_for.bin"
};
static const unsigned char kX86CLibrary[] = {
#embed "core/export/x86_64/c_library.bin"
};
static const unsigned char kArmParallelFor[] = {
#embed "core/export/aarch64/parallel_for.bin"
};
static const unsigned char kArmCLibrary[] = {
#embed "core/export/aarch64/c_library.bin"
};

#define FILE_OF(array) {(const char*)array, sizeof array}

const struct RuntimeFiles* RuntimeFilesFor(int elf_machine) {
  static const struct RuntimeFiles kX86 = {FILE_OF(kX86ParallelFor), FILE_OF(kX86CLibrary)};
  static const struct RuntimeFiles kArm = {FILE_OF(kArmParallelFor), FILE_OF(kArmCLibrary)};
  if (elf_machine == EM_X86_64) return &kX86;
  return elf_machine == EM_AARCH64 ? &kArm : nullptr;
}
