// The threads behind a generated kernel's parallel loops. Every such kernel carries a copy.
#ifndef KDYNO_CORE_EXPORT_PARALLEL_FOR_H_
#define KDYNO_CORE_EXPORT_PARALLEL_FOR_H_

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// Runs `task` on ranges that cover [0, count), on at most `threads` threads of which the caller is
// one, and returns when all have run.
//
// It cannot fail. A call that finds the pool in use runs on its caller alone, and one that cannot
// start a thread does without. The child of a fork starts a pool of its own.
// NOLINTNEXTLINE(readability-identifier-naming): generated code calls it by this name.
void kdyno_parallel_for(void (*task)(void* closure, int64_t begin, int64_t end), void* closure,
                        int64_t count, int32_t threads);

#ifdef __cplusplus
}
#endif

#endif  // KDYNO_CORE_EXPORT_PARALLEL_FOR_H_
