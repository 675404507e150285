// A warp reads a tile along the source's rows, and writes it along the result's.
#include <algorithm>

#include "core/schedule/tensor_intrinsic.h"
#include "core/search/rules/gpu/common.h"
#include "core/search/rules/gpu/rules.h"

namespace kdyno::gpu {
namespace {

constexpr int64_t kShortestSide = 8;

// Deals the rows of a tile to warps, and its columns to their lanes.
void Cover(Schedule& s, const std::vector<Loop>& outer, const Loop& rows, const Loop& columns,
           Sampled warps) {
  const auto [row_rounds, warp] = s.SplitExact(rows, warps);
  const auto [column_rounds, lane] = s.SplitExact(columns, kWarpSize);
  Arrange(s, Join(outer, std::vector{warp, lane, row_rounds, column_rounds}));
  s.Bind(warp, "threadIdx.y");
  s.Bind(lane, "threadIdx.x");
  s.Unroll(row_rounds);
  s.Unroll(column_rounds);
}

}  // namespace

bool TransposeInShared(Draft& draft, const std::string& name) {
  Schedule& s = draft.schedule;
  const Stage stage = draft.StageNamed(name);
  std::vector<Var> axes = LongAxes(stage.axes);
  const std::optional<Access> source = MainAccess(s.plan(), stage);
  if (stage.reducer || axes.size() < 2 || !source || source->FollowsMemory(axes.back())) {
    return false;
  }
  const auto dense =
      std::ranges::find_if(axes, [&](const Var& axis) { return source->StrideOf(axis) == 1; });
  if (dense == axes.end()) return false;
  const Var read = *dense;
  const Var written = axes.back();
  const std::optional<size_t> read_dimension = source->DimensionOf(read);
  const std::optional<size_t> written_dimension = source->DimensionOf(written);
  const auto same_tensor = [&](const Access& one) {
    return one.tensor.name == source->tensor.name;
  };
  if (!read_dimension || !written_dimension ||
      std::min(read.extent, written.extent) < kShortestSide ||
      std::ranges::count_if(AccessesOf(s.plan(), stage), same_tensor) > 1) {
    return false;
  }
  axes.erase(dense);
  axes.pop_back();

  const Sampled side = SamplePowerOfTwo(draft, kWarpSize, kWarpSize, 2 * kWarpSize);
  const Sampled warps = SamplePowerOfTwo(draft, 8, 2, GpuOf(draft).threads / kWarpSize);
  if (!axes.empty()) s.Bind(FuseAxes(s, stage, axes), "blockIdx.z");
  const auto [block_y, rows] = s.SplitExact(LoopOf(stage, read), side);
  const auto [block_x, columns] = s.SplitExact(LoopOf(stage, written), side);
  Cover(s, {block_y, block_x}, rows, columns, warps);
  s.Bind(block_y, "blockIdx.y");
  s.Bind(block_x, "blockIdx.x");

  const std::string tile = s.CacheRead(name, source->tensor.name);
  s.ComputeAt(tile, block_x);
  const Loop tile_rows = absl::StrCat(tile, ".d", *written_dimension);
  // Rows that are an odd number of words apart put a column in all the banks.
  const int64_t word = std::max<int64_t>(1, 4 / InfoOf(source->tensor.dtype).size);
  s.StorageAlign(tile_rows, 2 * word, word);
  Cover(s, {}, tile_rows, absl::StrCat(tile, ".d", *read_dimension), warps);
  return true;
}

}  // namespace kdyno::gpu
