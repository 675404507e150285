#include "core/schedule/gpu/gpu_program.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "core/schedule/plan.h"
#include "core/schedule/tensor_intrinsic.h"

namespace kdyno {
namespace {

constexpr int64_t kMostRegisters = 255;
// For addresses, counters and the operands of one step.
constexpr int64_t kSpareRegisters = 32;

// The most that are alive at once. An element takes a register however narrow it is.
int64_t BufferRegisters(const Block& block) {
  int64_t most = 0;
  for (const Statement& statement : block) {
    int64_t own = 0;
    if (const auto* allocate = std::get_if<Allocate>(&statement); allocate && !allocate->shared) {
      own = allocate->buffer.bytes() / std::min<int64_t>(4, InfoOf(allocate->buffer.dtype).size);
    }
    for (const Block* inner : BlocksOf(statement)) {
      most = std::max(most, own + BufferRegisters(*inner));
    }
  }
  return most;
}

}  // namespace

void Arena::Add(const Buffer& buffer, int64_t alignment) {
  bytes = (offsets[buffer.name] = DivideUp(bytes, alignment) * alignment) + buffer.bytes();
}

// A larger tile also has more operands in flight.
int64_t GpuLaunch::Registers() const { return BufferRegisters(body) * 3 / 2 + kSpareRegisters; }

bool GpuProgram::FitsInRegisters(const Gpu& gpu) const {
  return std::ranges::all_of(launches, [&](const GpuLaunch& launch) {
    // Each quarter of a multiprocessor has its own registers, and takes whole warps.
    const int64_t threads =
        DivideUp(launch.threads, 4 * kWarpSize) * 4 * kWarpSize * launch.resident_blocks;
    return launch.Registers() <= std::min(kMostRegisters, gpu.registers / threads);
  });
}

std::string ToString(const GpuProgram& program) {
  Program signature = {program.inputs, program.outputs, {}};
  for (const Buffer& buffer : program.temporaries)
    signature.body.emplace_back(Allocate{buffer, {}});
  std::string text = ToString(signature);
  for (const GpuLaunch& launch : program.launches) {
    absl::StrAppend(
        &text, "  launch for ", kBlockVar, " in 0..", launch.blocks, ", with ", launch.threads,
        " threads and ", launch.shared.bytes, " shared bytes",
        launch.resident_blocks > 1 ? absl::StrCat(", ", launch.resident_blocks, " at a time") : "",
        ":\n", ToString(launch.body, 2));
  }
  return text;
}

}  // namespace kdyno
