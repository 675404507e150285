// Ways to fill a shared buffer from global memory without waiting for it.
#ifndef KDYNO_CORE_SCHEDULE_GPU_FETCH_H_
#define KDYNO_CORE_SCHEDULE_GPU_FETCH_H_

#include <map>
#include <optional>
#include <string>

#include "core/schedule/program.h"

namespace kdyno::gpu {

using Buffers = std::map<std::string, Buffer, std::less<>>;

// `fetch` stores to `destination` alone, and reads only from `sources`.
//
// The same by cp.async, or nothing unless it copies aligned runs of 4, 8 or 16 bytes.
std::optional<Block> FetchAsynchronously(const Statement& fetch, const Buffer& destination,
                                         const Buffers& sources);

// The same in two halves, between which other work can hide the wait.
struct StagedFetch {
  Buffer registers;
  Block load;
  Block store;
};
StagedFetch FetchThroughRegisters(const Statement& fetch, const Buffer& destination);

}  // namespace kdyno::gpu

#endif  // KDYNO_CORE_SCHEDULE_GPU_FETCH_H_
