// Turns a loop's wish to prefetch a tensor into statements.
#ifndef KDYNO_CORE_SCHEDULE_PREFETCH_H_
#define KDYNO_CORE_SCHEDULE_PREFETCH_H_

#include <cstdint>

#include "absl/status/status.h"
#include "core/schedule/program.h"

namespace kdyno {

// Makes each iteration of `loop` fetch what the one `offset` later reads of `buffer`. With no
// `levels` it does so first. Otherwise so many levels of its inner loops share the cache lines out.
absl::Status AddPrefetch(For& loop, const Buffer& buffer, int64_t offset, int64_t levels);

}  // namespace kdyno

#endif  // KDYNO_CORE_SCHEDULE_PREFETCH_H_
