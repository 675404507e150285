// What a schedule is lowered to for a GPU: launches, each with the code of one block.
#ifndef KDYNO_CORE_SCHEDULE_GPU_GPU_PROGRAM_H_
#define KDYNO_CORE_SCHEDULE_GPU_GPU_PROGRAM_H_

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "core/schedule/gpu/gpu.h"
#include "core/schedule/program.h"

namespace kdyno {

// A launch's variables. Grids and blocks have one dimension, of which a schedule's three are
// digits.
inline constexpr std::string_view kBlockVar = "block";
inline constexpr std::string_view kThreadVar = "thread";

// The widest access, and what cp.async and ldmatrix need addresses to be multiples of.
inline constexpr int64_t kGpuVectorBytes = 16;

// Buffers laid out one after another.
struct Arena {
  void Add(const Buffer& buffer, int64_t alignment);

  std::map<std::string, int64_t> offsets;
  int64_t bytes = 0;
};

// The only bound loops in `body` are sections: loops over kThreadVar, of which each thread runs its
// own iteration. No section is inside another, and all threads take the same way between them.
struct GpuLaunch {
  // About how many a thread needs to keep its buffers out of memory.
  int64_t Registers() const;

  int64_t blocks = 1;
  int64_t threads = 1;
  int64_t resident_blocks = 1;  // So many must find room for their registers on a multiprocessor.
  Arena shared;
  Block body;
};

struct GpuProgram {
  // Whether no thread seems to need more registers than it can have.
  bool FitsInRegisters(const Gpu& gpu) const;

  std::vector<Buffer> inputs;
  std::vector<Buffer> outputs;
  std::vector<Buffer> temporaries;  // What one launch leaves for another, in `workspace`.
  Arena workspace;
  std::vector<GpuLaunch> launches;  // In order. There is at least one.
};

std::string ToString(const GpuProgram& program);

}  // namespace kdyno

#endif  // KDYNO_CORE_SCHEDULE_GPU_GPU_PROGRAM_H_
