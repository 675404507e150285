// The part of <stdio.h> that a kernel has on the simulator. All of it comes back as `output`.
#ifndef KDYNO_HEXAGON_STDIO_H_
#define KDYNO_HEXAGON_STDIO_H_

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

int putchar(int character);
int puts(const char* text);
// It takes a width, a precision and the flag 0. %g prints as %f or %e does, trailing zeros and all.
__attribute__((format(printf, 1, 2))) int printf(const char* format, ...);

#ifdef __cplusplus
}
namespace std {
using ::printf, ::putchar, ::puts;
}
#endif

#endif
