// The part of <stdlib.h> that a kernel has on the simulator.
#ifndef KDYNO_HEXAGON_STDLIB_H_
#define KDYNO_HEXAGON_STDLIB_H_

#include <stddef.h>

#define EXIT_SUCCESS 0
#define EXIT_FAILURE 1

#ifdef __cplusplus
extern "C" {
#endif

void* malloc(size_t size);
void* calloc(size_t count, size_t size);
void* realloc(void* block, size_t size);
void* aligned_alloc(size_t alignment, size_t size);
int posix_memalign(void** block, size_t alignment, size_t size);
void free(void* block);

int abs(int x);
long labs(long x);
long long llabs(long long x);

__attribute__((noreturn)) void abort(void);
__attribute__((noreturn)) void exit(int status);

#ifdef __cplusplus
}
inline long abs(long x) { return labs(x); }
inline long long abs(long long x) { return llabs(x); }
inline float abs(float x) { return __builtin_fabsf(x); }
inline double abs(double x) { return __builtin_fabs(x); }
namespace std {
using ::abort, ::abs, ::aligned_alloc, ::calloc, ::exit, ::free, ::labs, ::llabs, ::malloc,
    ::realloc, ::size_t;
}
#endif

#endif
