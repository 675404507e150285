#include "core/base/status_matchers.h"
#include "core/op/workload.h"
#include "core/schedule/schedule.h"
#include "core/search/model/features.h"

namespace kdyno::search {
namespace {

// Of a block that turns a tile of 32 x 32 through shared memory, or that copies it straight.
class GpuFeaturesTest : public testing::Test {
 protected:
  GpuFeaturesTest() {
    const auto [tile_i, i] = s_.Split("y.i", 32);
    const auto [tile_j, j] = s_.Split("y.j", 32);
    s_.Reorder({tile_i, tile_j, i, j});
    s_.Bind(tile_i, "blockIdx.y");
    s_.Bind(tile_j, "blockIdx.x");
    s_.Bind(j, "threadIdx.x");
  }

  void GoThroughSharedMemory() {
    s_.ComputeAt(s_.CacheRead("y", "x"), "y.j0");
    s_.Bind("x_cache.d1", "threadIdx.x");
  }

  GpuFeatures Now() const { return FeaturesOf(s_.Lower(gpu_).value(), computation_, gpu_).gpu; }

  const Computation computation_ = ParseWorkload("transpose:shape=4096x4096")->computation;
  const Gpu gpu_ = *Machine::Of(*Target::Parse("cuda -arch=sm_80"))->gpu;
  Schedule s_{computation_};
};

TEST_F(GpuFeaturesTest, AWarpThatReadsAColumnWantsAnEighthOfEachSector) {
  EXPECT_FLOAT_EQ(Now().coalescing, (4 + 4) / (32.0 + 4));
  GoThroughSharedMemory();
  EXPECT_FLOAT_EQ(Now().coalescing, 1);
}

TEST_F(GpuFeaturesTest, AColumnLiesInOneBankUntilRowsArePadded) {
  GoThroughSharedMemory();
  EXPECT_FLOAT_EQ(Now().bank_conflicts, (32 + 1) / 2.0);
  s_.StorageAlign("x_cache.d0", 2, 1);
  EXPECT_FLOAT_EQ(Now().bank_conflicts, 1);
}

TEST_F(GpuFeaturesTest, BlocksOfOneWarpLeaveAMultiprocessorMostlyEmpty) {
  EXPECT_LE(Now().occupancy, 0.5);
  s_.Bind(s_.Split("y.i1", 8)[1], "threadIdx.y");
  EXPECT_EQ(Now().threads, 256);
  EXPECT_FLOAT_EQ(Now().occupancy, 1);
}

}  // namespace
}  // namespace kdyno::search
