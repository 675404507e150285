#include <algorithm>

#include "core/schedule/plan.h"
#include "core/schedule/tensor_intrinsic.h"
#include "core/search/model/features.h"
#include "core/search/model/warp_profile.h"

namespace kdyno::search {
namespace {

// What a multiprocessor does in a cycle, roughly. The model learns the rest.
constexpr double kInstructionsPerCycle = 4;
constexpr double kSectorsPerCycle = 1;
constexpr double kMultiplicationsPerCycle = 0.5;
constexpr double kCyclesPerLaunch = 3000;
constexpr double kWarpsToHideLatency = 8;

constexpr int64_t kMostResidentBlocks = 16;
constexpr int64_t kRegistersPerMultiprocessor = 1 << 16;

// The blocks that a multiprocessor holds at once.
int64_t ResidentBlocks(const GpuLaunch& launch, const Gpu& gpu) {
  const int64_t threads = DivideUp(launch.threads, kWarpSize) * kWarpSize;
  return std::clamp<int64_t>(
      std::min({gpu.threads_per_multiprocessor / threads,
                kRegistersPerMultiprocessor / (threads * launch.Registers()),
                gpu.shared_bytes_per_multiprocessor / std::max<int64_t>(1, launch.shared.bytes)}),
      1, kMostResidentBlocks);
}

}  // namespace

Features FeaturesOf(const GpuProgram& program, const Computation& computation, const Gpu& gpu) {
  Features features = FeaturesOf(computation);
  GpuFeatures& own = features.gpu;
  own.launches = program.launches.size();
  double wanted_bytes = 0;
  double least_wavefronts = 0;
  double longest = 0;
  for (const GpuLaunch& launch : program.launches) {
    const WarpProfile warp = ProfileOf(launch, program);
    const int64_t warps_in_block = DivideUp(launch.threads, kWarpSize);
    const double scale = 1.0 * launch.blocks * warps_in_block / features.operations;
    const double instructions = warp.arithmetic + warp.multiplications + warp.barriers +
                                2 * warp.branches + warp.global_requests + warp.shared_requests;
    features.instructions += scale * instructions;
    own.global_requests += scale * warp.global_requests;
    own.sectors += scale * warp.sectors;
    own.shared_wavefronts += scale * warp.wavefronts;
    own.multiplications += scale * warp.multiplications;
    own.barriers += scale * warp.barriers;
    own.branches += scale * warp.branches;
    wanted_bytes += scale * warp.wanted_bytes;
    least_wavefronts += scale * warp.least_wavefronts;
    features.statements += ExpandedSize(launch.body);

    const int64_t busiest = DivideUp(launch.blocks, gpu.multiprocessors);
    const int64_t room = ResidentBlocks(launch, gpu);
    const double resident_warps = std::min(room, busiest) * warps_in_block;
    const double cycles =
        kCyclesPerLaunch +
        std::max({instructions / kInstructionsPerCycle, warp.sectors / kSectorsPerCycle,
                  warp.wavefronts, warp.multiplications / kMultiplicationsPerCycle}) *
            warps_in_block * busiest * std::max(1.0, kWarpsToHideLatency / resident_warps);
    features.cycles += cycles / features.operations;
    if (cycles <= longest) continue;
    longest = cycles;
    own.threads = launch.threads;
    own.registers = launch.Registers();
    own.shared_bytes = launch.shared.bytes;
    own.occupancy = resident_warps * kWarpSize / gpu.threads_per_multiprocessor;
    own.waves = 1.0 * launch.blocks / (room * gpu.multiprocessors);
    own.balance = 1.0 * launch.blocks / (busiest * gpu.multiprocessors);
    own.pipeline_stages = warp.pipeline_stages;
    own.resident_blocks = launch.resident_blocks;
  }
  own.coalescing = own.sectors > 0 ? wanted_bytes / (32 * own.sectors) : 1;
  own.bank_conflicts = least_wavefronts > 0 ? own.shared_wavefronts / least_wavefronts : 1;
  return features;
}

}  // namespace kdyno::search
