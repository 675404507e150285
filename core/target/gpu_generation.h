// Facts about each of NVIDIA's architectures.
#ifndef KDYNO_CORE_TARGET_GPU_GENERATION_H_
#define KDYNO_CORE_TARGET_GPU_GENERATION_H_

#include <cstdint>
#include <optional>

#include "core/target/target.h"

namespace kdyno {

struct GpuGeneration {
  int capability;            // 80 for sm_80.
  int64_t shared_kibibytes;  // What a block may ask for.
  int64_t threads;           // That a multiprocessor holds.
  int64_t multiprocessors;   // Of a typical GPU.
};

// That of a cuda target's arch, if it has one.
std::optional<int> CapabilityOf(const Target& target);

// Null for one that is not known.
const GpuGeneration* FindGeneration(int capability);

}  // namespace kdyno

#endif  // KDYNO_CORE_TARGET_GPU_GENERATION_H_
