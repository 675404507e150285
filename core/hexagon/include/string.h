// The part of <string.h> that a kernel has on the simulator.
#ifndef KDYNO_HEXAGON_STRING_H_
#define KDYNO_HEXAGON_STRING_H_

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

void* memcpy(void* to, const void* from, size_t size);
void* memmove(void* to, const void* from, size_t size);
void* memset(void* to, int byte, size_t size);
int memcmp(const void* a, const void* b, size_t size);
size_t strlen(const char* text);

#ifdef __cplusplus
}
namespace std {
using ::memcmp, ::memcpy, ::memmove, ::memset, ::size_t, ::strlen;
}
#endif

#endif
