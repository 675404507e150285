#include "core/schedule/gpu/lower.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/base/status_macros.h"
#include "core/schedule/build_loops.h"
#include "core/schedule/gpu/barriers.h"
#include "core/schedule/gpu/blocks.h"
#include "core/schedule/gpu/pipeline.h"
#include "core/schedule/gpu/privatize.h"
#include "core/schedule/gpu/sections.h"
#include "core/schedule/gpu/tensor_cores.h"
#include "core/schedule/gpu/vectors.h"
#include "core/schedule/tensor_intrinsic.h"

namespace kdyno::gpu {
namespace {

constexpr int64_t kMostBlocks = INT32_MAX;
// The driver sets this much aside for every thread that the GPU can hold.
constexpr int64_t kMostLocalBytes = 16 << 10;
constexpr int64_t kMostStatements = 8192;
constexpr int64_t kGlobalAlignment = 256;
constexpr int64_t kSharedAlignment = 128;

absl::Status CheckAttributes(const Plan& plan) {
  for (const StagePlan& stage : plan.stages) {
    for (const std::string& loop : stage.loops) {
      const IterVarAttr& attr = stage.var(loop).attr;
      if (attr.iter_type == IterType::kParallel) {
        return Refusal(stage.Qualify(loop), " is parallel; on a GPU, bind it instead");
      }
      if (!attr.prefetch_data.empty()) {
        return Refusal(stage.Qualify(loop), " prefetches; on a GPU, use the pragma ",
                       kPipelineStages, " instead");
      }
      if (!attr.tensor_intrin.empty() && !(*FindTensorIntrinsic(attr.tensor_intrin))->by_warp) {
        return Refusal("a GPU cannot run the tensor intrinsic ", attr.tensor_intrin);
      }
    }
  }
  return absl::OkStatus();
}

const For* AsBlockLoop(const Statement& statement) {
  const auto* loop = std::get_if<For>(&statement);
  return loop && loop->thread.starts_with("blockIdx") ? loop : nullptr;
}

// Takes the outermost loops that are bound to blocks out of `block`, and leaves their conditions.
void TakeGrid(Block& block, std::array<Var, 3>& grid) {
  if (block.size() != 1) return;
  if (auto* branch = std::get_if<If>(&block[0])) return TakeGrid(branch->then, grid);
  const For* loop = AsBlockLoop(block[0]);
  if (loop == nullptr || !grid[loop->thread.back() - 'x'].name.empty()) return;
  grid[loop->thread.back() - 'x'] = loop->var;
  block = Block(loop->body);
  TakeGrid(block, grid);
}

absl::StatusOr<GpuLaunch> LaunchOf(Block body) {
  std::array<Var, 3> grid;
  TakeGrid(body, grid);
  const For* stray = nullptr;
  Walk(body, [&](const Statement& inner) { stray = stray ? stray : AsBlockLoop(inner); });
  if (stray != nullptr) {
    return Refusal(stray->var.name, " is bound to ", stray->thread,
                   ", so it must be among the outermost loops of a stage at the root, with no ",
                   "stage computed between them");
  }
  const auto& [x, y, z] = grid;
  if (1.0 * x.extent * y.extent * z.extent > kMostBlocks) {
    return Refusal("a grid has more than ", kMostBlocks, " blocks");
  }
  GpuLaunch launch = {.blocks = x.extent * y.extent * z.extent};
  Index rest = Var{std::string(kBlockVar), launch.blocks};
  Substitution positions;
  for (const Var& var : grid) {
    positions[var.name] = Mod(rest, var.extent);
    rest = FloorDiv(rest, var.extent);
  }
  launch.body = Substitute(body, positions);
  return launch;
}

// A stage at the root that has blocks is a launch. Neighbours that have none share a single block.
absl::Status SplitIntoLaunches(const Block& root, GpuProgram& program) {
  for (const Statement& statement : root) {
    if (const auto* allocate = std::get_if<Allocate>(&statement)) {
      program.temporaries.push_back(allocate->buffer);
      program.workspace.Add(allocate->buffer, kGlobalAlignment);
      KDYNO_RETURN_IF_ERROR(SplitIntoLaunches(allocate->body, program));
      continue;
    }
    KDYNO_ASSIGN_OR_RETURN(GpuLaunch launch, LaunchOf({statement}));
    if (launch.blocks == 1 && !program.launches.empty() && program.launches.back().blocks == 1) {
      Append(std::move(launch.body), program.launches.back().body);
    } else {
      program.launches.push_back(std::move(launch));
    }
  }
  return absl::OkStatus();
}

Buffers ConstantsOf(const GpuLaunch& launch, const GpuProgram& program) {
  Buffers constants;
  for (const auto* buffers : {&program.inputs, &program.outputs, &program.temporaries}) {
    for (const Buffer& buffer : *buffers) constants[buffer.name] = buffer;
  }
  for (const Statement& statement : launch.body) {
    WalkElements(statement, [&](const Expr::Read& element, Touch touch) {
      if (touch == Touch::kWrite) constants.erase(element.tensor);
    });
  }
  return constants;
}

absl::Status PlaceBuffers(GpuLaunch& launch, const Gpu& gpu) {
  Arena local;
  Walk(launch.body, [&](const Statement& statement) {
    const auto* allocate = std::get_if<Allocate>(&statement);
    if (allocate == nullptr) return;
    allocate->shared ? launch.shared.Add(allocate->buffer, kSharedAlignment)
                     : local.Add(allocate->buffer, kGpuVectorBytes);
  });
  if (launch.shared.bytes > gpu.shared_bytes) {
    return Refusal("a block needs ", launch.shared.bytes,
                   " bytes of shared memory, and the target allows ", gpu.shared_bytes);
  }
  if (local.bytes > kMostLocalBytes) {
    return Refusal("a thread needs ", local.bytes, " bytes of its own, and may have ",
                   kMostLocalBytes);
  }
  return absl::OkStatus();
}

absl::Status LowerLaunch(GpuLaunch& launch, const Buffers& constants, const Gpu& gpu) {
  KDYNO_ASSIGN_OR_RETURN(Sections sections, FormSections(launch.body, gpu));
  Block& body = sections.body;
  KDYNO_RETURN_IF_ERROR(UseTensorCores(body, gpu));
  Privatize(body, {std::string(kThreadVar), sections.threads});
  InsertBarriers(body, Pipeline(body, constants, gpu));
  launch.threads = sections.threads;
  Walk(launch.body, [&](const Statement& statement) {
    const auto* loop = std::get_if<For>(&statement);
    if (loop) launch.resident_blocks = std::max(launch.resident_blocks, loop->resident_blocks);
  });
  launch.body = HoistConditions(body);
  if (ExpandedSize(launch.body) > kMostStatements) {
    return Refusal("a thread's code would have more than ", kMostStatements, " statements");
  }
  return PlaceBuffers(launch, gpu);
}

}  // namespace

absl::StatusOr<GpuProgram> Lower(const Plan& plan, const Gpu& gpu) {
  KDYNO_RETURN_IF_ERROR(CheckAttributes(plan));
  KDYNO_ASSIGN_OR_RETURN(const Program loops, BuildLoops(plan));
  GpuProgram program = {.inputs = loops.inputs, .outputs = loops.outputs};
  // Substituting nothing drops the loops that run once.
  KDYNO_RETURN_IF_ERROR(SplitIntoLaunches(Substitute(loops.body, {}), program));
  for (GpuLaunch& launch : program.launches) {
    KDYNO_RETURN_IF_ERROR(LowerLaunch(launch, ConstantsOf(launch, program), gpu));
  }
  return program;
}

}  // namespace kdyno::gpu
