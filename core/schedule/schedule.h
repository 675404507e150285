// How a computation is carried out: its loops, their order, and where each stage is kept.
#ifndef KDYNO_CORE_SCHEDULE_SCHEDULE_H_
#define KDYNO_CORE_SCHEDULE_SCHEDULE_H_

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "core/base/dtype.h"
#include "core/base/random.h"
#include "core/op/computation.h"
#include "core/schedule/gpu/gpu.h"
#include "core/schedule/gpu/gpu_program.h"
#include "core/schedule/plan.h"
#include "core/schedule/program.h"
#include "core/schedule/trace.h"

namespace kdyno {

// A loop goes by its stage's name and its own, as in "c.i". At first there is one for each axis.
using Loop = std::string;

// No step changes what is computed, but for the order of a reduction. A step that would, or that
// makes no sense, is refused: `status` then gives the reason, and later steps do nothing.
//
//   Schedule s(matmul);
//   auto [i0, i1] = s.Split("c.i", 6);
//   auto [j0, j1] = s.Split("c.j", 16);
//   s.Reorder({i0, j0, "c.k", i1, j1});
//   s.Vectorize(j1);
//   absl::StatusOr<Program> program = s.Lower();
//
// A value: copy it to try a step.
class Schedule {
 public:
  // With no seed, each step that samples takes its most likely decision.
  explicit Schedule(const Computation& computation, std::optional<uint64_t> seed = std::nullopt);

  static absl::StatusOr<Schedule> Replay(const Computation& computation, const Trace& trace,
                                         std::optional<uint64_t> seed = std::nullopt);

  // Replay and Lower in a fraction of their time, for a search's own traces. Only the last state is
  // checked as a whole, so an error may name no step.
  static absl::StatusOr<Program> LowerTrace(const Computation& computation, const Trace& trace);
  static absl::StatusOr<GpuProgram> LowerTrace(const Computation& computation, const Trace& trace,
                                               const Gpu& gpu);

  // Loops.

  // Cuts a loop into an outer one and an inner one of each size, outermost first. Sizes need not
  // divide the extent: the last tile gets code of its own. "i" becomes "i0", "i1" and so on.
  template <typename... Sizes>
  std::array<Loop, sizeof...(Sizes) + 1> Split(const Loop& loop, const Sizes&... sizes) {
    return MakeLoops<sizeof...(Sizes) + 1>({"split", {loop, sizes...}});
  }

  // The same, but a size is kept even where the loop is shorter, and the surplus iterations idle.
  // So stages of unlike extents can share one arrangement of a GPU's threads.
  template <typename... Sizes>
  std::array<Loop, sizeof...(Sizes) + 1> SplitExact(const Loop& loop, const Sizes&... sizes) {
    return MakeLoops<sizeof...(Sizes) + 1>({"split_exact", {loop, sizes...}});
  }

  // Makes one loop of neighbours, outermost first. "i" and "j" become "i_j".
  Loop Fuse(const std::vector<Loop>& loops);

  // Puts loops of one stage in this order, in the places that they hold now.
  void Reorder(const std::vector<Loop>& loops);

  // Stages. Those that add a stage return its name.

  // In each iteration of `location`, computes just the part of `stage` that is read there. The
  // location is a loop around all that reads it, or "root", or "inline".
  void ComputeAt(const std::string& stage, const Operand& location);

  // Keeps the buffer of `stage` at "root" or a loop, further out than the stage is computed. Where
  // a loop in between would compute the same part again, only its first iteration does. So a panel
  // can be packed while the first tile uses it, which hides the wait for memory.
  void StoreAt(const std::string& stage, const std::string& location);

  // Computes each element of `stage` where it is read, and stores none.
  void Inline(const std::string& stage);

  // Has `stage` read a copy of `tensor`, named "TENSOR_cache", with the axes d0, d1 and so on. With
  // `wider`, the copy is converted to that dtype, which must hold every value.
  std::string CacheRead(const std::string& stage, const std::string& tensor,
                        std::optional<Dtype> wider = std::nullopt);

  // Lays a stage out in memory as nested by these loops, which are all of its own but those that
  // reduce. After CacheRead and Split, this packs panels.
  void Pack(const std::vector<Loop>& loops);

  // Moves the work of `stage` to a new one, "STAGE_local", which `stage` then copies. Computed at a
  // small tile with its loops unrolled, that one lives in registers.
  std::string CacheWrite(const std::string& stage);

  // Moves a reduction to a new stage, "STAGE_partial", with a partial result for each iteration of
  // `loop`, which becomes its last axis. The old stage then reduces only that loop.
  std::string Rfactor(const Loop& loop);

  // Readies a sum of products with an i8 `tensor` for instructions that take one side unsigned.
  // `stage` then only takes 128 times the excess from the raised sum.
  struct UnsignedStages {
    std::string tensor;  // "TENSOR_unsigned": each element plus 128, as a u8.
    std::string excess;  // "STAGE_excess": the sum of the other factor alone.
    std::string raised;  // "STAGE_raised": the sum of products with the first.
  };
  UnsignedStages MakeUnsigned(const std::string& stage, const std::string& tensor);

  // Recasts a sum of products, such as a convolution, as a batch of matrix products. Their rows,
  // columns and terms are padded with zeros to multiples of these sizes, so every tile is whole.
  // `stage` then only copies from the product.
  struct MatmulStages {
    std::string left;     // "STAGE_left", with the axes batch, i and k.
    std::string right;    // "STAGE_right", with batch, j and k.
    std::string product;  // "STAGE_matmul", with batch, i and j, which sums over k.
  };
  MatmulStages AsMatmul(const std::string& stage, const Operand& rows, const Operand& columns,
                        const Operand& terms);

  // The attributes of a loop.

  void Unroll(const Loop& loop);
  // Of a stage's innermost loop.
  void Vectorize(const Loop& loop);
  void Parallel(const Loop& loop);
  // `thread` is "blockIdx.x", "threadIdx.y" and the like, or "vthread".
  void Bind(const Loop& loop, const std::string& thread);
  // Each iteration fetches what the one `offset` later reads of `tensor`.
  void Prefetch(const Loop& loop, const std::string& tensor, const Operand& offset);
  // Replaces the loop and those inside it with a TensorIntrinsic. A tail may keep plain loops.
  void Tensorize(const Loop& loop, const std::string& intrinsic);
  // Pads the stride of an axis, or of a packed loop, until stride % factor == offset.
  void StorageAlign(const Loop& loop, int64_t factor, int64_t offset);
  // "auto_unroll_max_step": from this loop inwards, unroll each loop that runs at most `value`
  // statements.
  // "spread_prefetch": share this loop's prefetches among the iterations of the busiest serial
  // loops inside it, up to `value` levels deep, so that they overlap with the work.
  // "pipeline_stages": on a GPU, keep `value` copies of each shared buffer that this loop fills
  // from global memory, and fill them ahead. 2 is double buffering.
  // "resident_blocks": on a serial loop on a GPU, has its launch use so few registers that `value`
  // blocks fit on a multiprocessor.
  void Pragma(const Loop& loop, const std::string& key, const Operand& value);

  // Sampling. A `decision` that is given is taken.

  // Sizes for Split, one for each limit, and at most that limit.
  std::vector<Sampled> SampleTileSizes(const Loop& loop, const std::vector<int64_t>& limits,
                                       const std::vector<int64_t>& decision = {});

  struct Category {
    int64_t value;
    int64_t weight;
  };
  Sampled SampleCategory(const std::vector<Category>& categories,
                         std::optional<int64_t> decision = std::nullopt);

  // A legal location for ComputeAt.
  Sampled SampleComputeLocation(const std::string& stage,
                                const std::optional<std::string>& decision = std::nullopt);

  // Any of the above, as data. Returns its loops, its stage or its Sampled; nothing if refused.
  std::vector<Operand> Apply(Step step);

  const absl::Status& status() const { return status_; }
  const Trace& trace() const { return trace_; }
  // What the steps have made of the stages.
  const Plan& plan() const { return plan_; }

  // Outermost first. Empty if there is no such stage.
  std::vector<Loop> LoopsOf(std::string_view stage) const;
  // The most iterations that a loop has, or 0 if there is no such loop.
  int64_t ExtentOf(std::string_view loop) const;
  // What was drawn, or 0 after a refusal.
  Operand ValueOf(Sampled sampled) const;

  absl::StatusOr<Program> Lower() const;
  // Also refuses what that GPU cannot run.
  absl::StatusOr<GpuProgram> Lower(const Gpu& gpu) const;

 private:
  static Schedule ReplayUnchecked(const Computation& computation, const Trace& trace);

  template <size_t kCount>
  std::array<Loop, kCount> MakeLoops(Step step) {
    std::array<Loop, kCount> loops;
    const std::vector<Operand> results = Apply(std::move(step));
    for (size_t i = 0; i < results.size(); ++i) loops[i] = std::get<std::string>(results[i]);
    return loops;
  }

  absl::StatusOr<std::vector<Operand>> TryStep(Step& step);

  Plan plan_;
  Trace trace_;
  std::vector<Operand> drawn_;
  std::optional<Random> random_;
  absl::Status status_;
  bool checks_each_step_ = true;
};

}  // namespace kdyno

#endif  // KDYNO_CORE_SCHEDULE_SCHEDULE_H_
