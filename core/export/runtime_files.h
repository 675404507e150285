// What the build has compiled for each architecture that a kernel can be exported for.
#ifndef KDYNO_CORE_EXPORT_RUNTIME_FILES_H_
#define KDYNO_CORE_EXPORT_RUNTIME_FILES_H_

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

struct EmbeddedFile {
  const char* bytes;
  size_t size;
};

struct RuntimeFiles {
  struct EmbeddedFile parallel_for;  // An object.
  struct EmbeddedFile c_library;     // A shared library, of c_library.c.
};

// Null for any other ELF machine than x86-64 and AArch64.
const struct RuntimeFiles* RuntimeFilesFor(int elf_machine);

#ifdef __cplusplus
}
#endif

#endif  // KDYNO_CORE_EXPORT_RUNTIME_FILES_H_
