#include "core/search/model/cost_model.h"

#include "core/base/status_matchers.h"
#include "core/op/workload.h"
#include "core/schedule/schedule.h"

namespace kdyno::search {
namespace {

struct Tiling {
  int64_t rows = 6;
  int64_t columns = 16;
  int threads = 1;
};

Features Describe(const Schedule& schedule, const Computation& computation, int threads = 1) {
  const Target target = *Target::Parse(absl::StrCat("llvm -mcpu=znver3 -num-cores=", threads));
  return FeaturesOf(schedule.Lower().value(), computation, *Machine::Of(target));
}

Features Tiled(const std::string& shape, Tiling tiling = {}) {
  const Computation computation = ParseWorkload("matmul:" + shape)->computation;
  Schedule s(computation);
  const std::string tile = s.CacheWrite("c");
  const auto [i0, i1] = s.Split("c.i", tiling.rows);
  const auto [j0, j1] = s.Split("c.j", tiling.columns);
  s.Reorder({i0, j0, i1, j1});
  s.Unroll(i1);
  s.Vectorize(j1);
  if (tiling.threads > 1) s.Parallel(i0);
  s.ComputeAt(tile, j0);
  s.Reorder({tile + ".k", tile + ".i", tile + ".j"});
  s.Unroll(tile + ".i");
  s.Vectorize(tile + ".j");
  return Describe(s, computation, tiling.threads);
}

TEST(FeaturesTest, DescribeATileInRegisters) {
  const Features features = Tiled("m=48,n=64,k=256");
  EXPECT_EQ(features.vectors, 2);
  EXPECT_EQ(features.accumulators, 12);
  EXPECT_FLOAT_EQ(features.register_pressure, 15.0 / 16);
  EXPECT_FLOAT_EQ(features.loads_per_operation, 8.0 / 12);
  EXPECT_EQ(features.trips, (std::array<float, 4>{256, 4, 8, 1}));
  // Six rows of a, 16 columns of b, and the tile.
  EXPECT_FLOAT_EQ(features.footprints[0], (6 * 256 + 256 * 16 + 6 * 16) * 4.0 / (32 << 10));
  EXPECT_EQ(features.widest_stride, 64 * 4);
  EXPECT_EQ(features.scalar_share, 0);
  EXPECT_EQ(features.masked_share, 0);
  EXPECT_GT(features.hot_share, 0.95);
}

TEST(FeaturesTest, ShowWhatMakesAKernelSlow) {
  const Features good = Tiled("m=48,n=64,k=256");
  const Features spilling = Tiled("m=48,n=64,k=256", {.rows = 12});
  EXPECT_GT(spilling.register_pressure, 1);
  EXPECT_GT(spilling.cycles, good.cycles);

  const Features ragged = Tiled("m=49,n=21,k=256");
  EXPECT_GT(ragged.masked_share, 0.2);
  EXPECT_LT(ragged.hot_share, 0.7);

  const Computation computation = ParseWorkload("matmul:m=48,n=64,k=256")->computation;
  const Features plain = Describe(Schedule(computation), computation);
  EXPECT_EQ(plain.scalar_share, 1);
  EXPECT_GT(plain.cycles, 20 * good.cycles);
  EXPECT_GT(plain.traffic[0], 4 * good.traffic[0]);

  EXPECT_FLOAT_EQ(Tiled("m=18,n=64,k=256", {.threads = 2}).imbalance, 4.0 / 3);
}

TEST(FeaturesTest, AreAlikeForLikeShapes) {
  const Features small = Tiled("m=48,n=64,k=256");
  const Features large = Tiled("m=480,n=128,k=256");
  EXPECT_FLOAT_EQ(small.cycles, large.cycles);
  EXPECT_FLOAT_EQ(small.loads, large.loads);
}

Features WithAccumulators(int count) {
  Features features = {};
  features.accumulators = features.body_operations = count;
  return features;
}

TEST(CostModelTest, LearnsAcrossWorkloadsAndTakesFailureAsSlowest) {
  CostModel model;
  model.Add("small", WithAccumulators(1), 1);
  ASSERT_OK(model.Train());
  EXPECT_FALSE(model.trained());
  // The workloads differ a thousandfold in time, and each has seen only some of the sizes.
  for (int count = 2; count <= 12; ++count) {
    model.Add(count % 2 ? "small" : "large", WithAccumulators(count),
              (count % 2 ? 1.0 : 1000.0) / count);
  }
  for (int count = 20; count < 24; ++count) model.Add("large", WithAccumulators(count), 0);
  ASSERT_OK(model.Train());
  const Features programs[] = {WithAccumulators(12), WithAccumulators(5), WithAccumulators(22)};
  ASSERT_OK_AND_ASSIGN(const std::vector<float> scores, model.Predict(programs));
  EXPECT_NEAR(scores[0], 1, 0.15);
  EXPECT_NEAR(scores[1], 0.45, 0.15);
  EXPECT_NEAR(scores[2], 0, 0.15);
}

}  // namespace
}  // namespace kdyno::search
