#ifndef KDYNO_WORKER_MEASURE_MEMORY_LIMIT_H_
#define KDYNO_WORKER_MEASURE_MEMORY_LIMIT_H_

#include <cstdint>
#include <filesystem>

namespace kdyno {

// The machine's memory, or less if this process's control group or one above it has a limit, as in
// a container, a Slurm job or a systemd unit. `root` holds /proc and /sys.
int64_t UsableMemoryBytes(const std::filesystem::path& root = "/");

}  // namespace kdyno

#endif  // KDYNO_WORKER_MEASURE_MEMORY_LIMIT_H_
