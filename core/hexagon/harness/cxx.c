// What C++ calls of its runtime when it has no exceptions, no RTTI and one thread.
#include <stdlib.h>

static void* OrAbort(void* block) {
  if (block == NULL) abort();
  return block;
}

// Each form of `new` and `delete` goes by its mangled name. Further arguments do no harm.
void* _Znwj(size_t size) { return OrAbort(malloc(size)); }
void* _Znaj(size_t size) { return OrAbort(malloc(size)); }
void* _ZnwjSt11align_val_t(size_t size, size_t unit) { return OrAbort(aligned_alloc(unit, size)); }
void* _ZnajSt11align_val_t(size_t size, size_t unit) { return OrAbort(aligned_alloc(unit, size)); }

#define DELETE(arguments)                            \
  void _Zdl##arguments(void* block) { free(block); } \
  void _Zda##arguments(void* block) { free(block); }
DELETE(Pv)
DELETE(Pvj)
DELETE(PvSt11align_val_t)
DELETE(PvjSt11align_val_t)

void __cxa_pure_virtual(void) { abort(); }

// The program is killed in the end, so no destructor of a global would ever run.
int __cxa_atexit(void) { return 0; }
