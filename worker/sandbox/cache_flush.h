#ifndef KDYNO_WORKER_SANDBOX_CACHE_FLUSH_H_
#define KDYNO_WORKER_SANDBOX_CACHE_FLUSH_H_

#include <span>

namespace kdyno {

// Writes the bytes back to memory, and drops them from every core's caches.
void FlushCaches(std::span<char> bytes);

}  // namespace kdyno

#endif  // KDYNO_WORKER_SANDBOX_CACHE_FLUSH_H_
