// Runs generated PTX on the CPU, for tests alone. It knows nothing of time.
//
// It needs only the standard library, so that the driver's double can have it too.
#ifndef KDYNO_TESTS_EMULATOR_EMULATOR_H_
#define KDYNO_TESTS_EMULATOR_EMULATOR_H_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "tests/emulator/ptx.h"

namespace emulator {

struct Launch {
  struct Range {
    uint64_t start;
    uint64_t bytes;
  };

  uint32_t blocks;
  uint32_t threads;
  uint32_t shared_bytes;
  std::vector<uint64_t> arguments;
  std::vector<Range> memory;  // What it may touch of this process's.
};

// Throws a Fault that names the instruction for:
// - a race on shared or global memory, where only a block's barrier orders its threads;
// - a read of shared memory that nobody wrote, or that an asynchronous copy may not have reached;
// - an access that is misaligned or out of bounds;
// - a barrier that not all of a block reach, or a warp's instruction that not all of a warp do;
// - an instruction or a modifier that it does not know.
void Run(const Kernel& kernel, const Launch& launch);

}  // namespace emulator

#endif  // KDYNO_TESTS_EMULATOR_EMULATOR_H_
