// What the cost model knows of a program. Nothing here names an op, and amounts are relative to the
// computation's own arithmetic or to the machine, so that like shapes have like features.
#ifndef KDYNO_CORE_SEARCH_MODEL_FEATURES_H_
#define KDYNO_CORE_SEARCH_MODEL_FEATURES_H_

#include <array>

#include "core/codegen/machine.h"
#include "core/op/computation.h"
#include "core/schedule/gpu/gpu_program.h"
#include "core/schedule/program.h"

namespace kdyno::search {

// A request is one instruction of a warp.
struct GpuFeatures {
  // The whole program, for each of the computation's operations.
  float global_requests;
  float sectors;  // Of 32 bytes, that those touch.
  float shared_wavefronts;
  float multiplications;  // On tensor cores.
  float barriers;
  float branches;

  float coalescing;      // The share of those sectors' bytes that are wanted.
  float bank_conflicts;  // Wavefronts, over what they would be with none.
  float launches;

  // The launch that takes longest.
  float threads;
  float registers;
  float shared_bytes;
  float occupancy;  // The share of a multiprocessor's threads that it keeps there.
  float waves;      // Its blocks, over those that the GPU holds at once.
  float balance;    // The mean multiprocessor's blocks, over the busiest one's.
  float pipeline_stages;
  float resident_blocks;  // That it asks for.
};

// Floats alone, so that an array of these is a matrix.
struct Features {
  // The computation.
  float operations;
  float operations_per_byte;

  // The whole program, for each of those operations.
  float cycles;  // On a simple model of a core whose memory is never late.
  float instructions;
  float loads;
  float stores;
  float copy_cycles;
  float prefetches;
  std::array<float, 3> traffic;  // The bytes that are brought into each cache.
  float far_traffic;             // Those into the first that come in short, distant runs.

  // Shares of those cycles.
  float scalar_share;
  float gather_share;
  float masked_share;  // With a guard, or a vector that is not full.
  float hot_share;     // In the hottest statement. Tails take from it.
  float parallel_share;

  // The hottest statement's body: the unrolled and vectorized loops just around it.
  float vectors;
  float body_operations;
  float accumulators;
  float register_pressure;  // Above 1 it spills.
  float loads_per_operation;
  float unrolled_terms;
  float streams;  // Separate runs of memory that it reads.

  // The loops around that body, innermost first.
  std::array<float, 4> trips;
  std::array<float, 4> footprints;  // Of one run of each, over the first cache.
  std::array<float, 4> reuse;       // Executions for each byte of that.
  float widest_stride;              // In the innermost.

  float tasks_per_thread;
  float imbalance;  // The busiest thread's tasks over the mean.
  float cycles_per_launch;

  float temporary_bytes;  // The largest buffer, over the second cache.
  float statements;

  // For a GPU, these and the operations, cycles, instructions and statements are all that is set.
  GpuFeatures gpu;
};

// Those of the computation alone.
Features FeaturesOf(const Computation& computation);

Features FeaturesOf(const Program& program, const Computation& computation, const Machine& machine);
Features FeaturesOf(const GpuProgram& program, const Computation& computation, const Gpu& gpu);

}  // namespace kdyno::search

#endif  // KDYNO_CORE_SEARCH_MODEL_FEATURES_H_
