#include "core/search/mutators/built_in.h"

#include <set>

#include "core/base/status_matchers.h"
#include "core/schedule/schedule.h"
#include "core/search/space.h"

namespace kdyno {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::IsSupersetOf;
using ::testing::Not;
using ::testing::Pair;
using ::testing::SizeIs;
using ::testing::UnorderedElementsAre;

TuneContext ContextOf(std::string_view spelling, std::string_view target = "llvm -mcpu=znver3") {
  return {ParseWorkload(spelling).value(), Target::Parse(target).value()};
}

// All replay and lower, and none is the parent.
std::vector<Trace> Mutants(const Mutator& prototype, const TuneContext& context,
                           const Schedule& parent, int count = 60) {
  EXPECT_OK(parent.status());
  const std::unique_ptr<Mutator> mutator = prototype.Clone();
  EXPECT_OK(mutator->InitializeWithTuneContext(context));
  Random random(1);
  std::vector<Trace> mutants;
  for (int i = 0; i < count; ++i) {
    const std::optional<Trace> mutant = mutator->Apply(parent.trace(), random).value();
    if (!mutant) continue;
    EXPECT_NE(*mutant, parent.trace());
    EXPECT_OK(Schedule::Replay(context.workload.computation, *mutant).value().Lower());
    mutants.push_back(*mutant);
  }
  return mutants;
}

// For each decision that ever changes, as in "$2", its new values. The steps must stay the same.
std::map<std::string, std::set<std::string>> Changes(const std::vector<Trace>& mutants,
                                                     const Schedule& parent) {
  std::map<std::string, std::set<std::string>> changes;
  for (Trace mutant : mutants) {
    int drawn = 0;
    for (size_t i = 0; i < mutant.size(); ++i) {
      for (size_t j = 0; j < mutant[i].decision.size(); ++j, ++drawn) {
        const Operand& old = parent.trace().at(i).decision.at(j);
        const Operand value = std::exchange(mutant[i].decision[j], old);
        if (value == old) continue;
        const auto* number = std::get_if<int64_t>(&value);
        changes[absl::StrCat("$", drawn)].insert(number ? absl::StrCat(*number)
                                                        : std::get<std::string>(value));
      }
    }
    EXPECT_EQ(mutant, parent.trace());
  }
  return changes;
}

class MutatorTest : public testing::Test {
 protected:
  // One decision of each use, and one of none.
  MutatorTest() {
    const std::vector<Sampled> rows = s_.SampleTileSizes("c.i", {64, 8}, {12, 4});  // $0, $1
    const auto [i0, i1, i2] = s_.Split("c.i", rows[0], rows[1]);
    const auto [j0, j1] = s_.Split("c.j", s_.SampleCategory({{8, 100}, {16, 1}, {24, 1}}, 16));
    const auto [k0, k1] = s_.Split("c.k", s_.SampleCategory({{1, 1}, {2, 1}, {4, 1}}, 2));  // $3
    s_.Unroll(k1);
    s_.Pragma(i0, "auto_unroll_max_step", s_.SampleCategory({{0, 1}, {16, 1}}, 0));  // $4
    const std::string copy = s_.CacheRead("c", "b");
    s_.ComputeAt(copy, s_.SampleComputeLocation(copy, j0));  // $5
    s_.SampleCategory({{1, 1}, {2, 1}});
  }

  const TuneContext context_ = ContextOf("matmul:m=200,n=96,k=32");
  Schedule s_{context_.workload.computation};
};

TEST_F(MutatorTest, TileSizeChangesTheSizesOfSplitsAlone) {
  const std::vector<Trace> mutants = Mutants(*MutateTileSize(), context_, s_, 150);
  auto changes = Changes(mutants, s_);
  EXPECT_THAT(changes, SizeIs(3));
  // 50 tiles of four rows: 25 divides them, 17 is the even size for three, and 6 is a half.
  EXPECT_THAT(changes["$0"], IsSupersetOf({"25", "17", "6"}));
  EXPECT_THAT(changes["$1"], IsSupersetOf({"2", "3", "6", "8"}));
  EXPECT_THAT(changes["$2"], ElementsAre("24", "8"));

  std::map<int64_t, int> widths;
  int moved_factors = 0;
  for (const Trace& mutant : mutants) {
    ++widths[std::get<int64_t>(mutant[2].decision[0])];
    const int64_t outer = std::get<int64_t>(mutant[0].decision[0]);
    const int64_t inner = std::get<int64_t>(mutant[0].decision[1]);
    if (outer == 12 || inner == 4) continue;
    EXPECT_EQ(outer * inner, 48);
    ++moved_factors;
  }
  EXPECT_GT(moved_factors, 0);
  EXPECT_GT(widths[8], 2 * widths[24]);
}

TEST_F(MutatorTest, UnrollChangesPragmasAndUnrolledReductionsAlone) {
  EXPECT_THAT(Changes(Mutants(*MutateUnroll(), context_, s_), s_),
              ElementsAre(Pair("$3", ElementsAre("1", "4")), Pair("$4", ElementsAre("16"))));
}

TEST_F(MutatorTest, ComputeLocationMovesAStageToAnotherLegalPlace) {
  EXPECT_THAT(Changes(Mutants(*MutateComputeLocation(), context_, s_), s_),
              ElementsAre(Pair("$5", AllOf(IsSupersetOf({"root", "c.i0", "c.k0"}),
                                           Not(Contains(HasSubstr("b_cache")))))));
}

TEST_F(MutatorTest, NothingToChangeGivesNothing) {
  EXPECT_THAT(Mutants(*MutateThreadBinding(), context_, s_, 1), IsEmpty());
  EXPECT_THAT(Mutants(*MutateParallel(), context_, s_, 1), IsEmpty());
  for (const auto& [mutator, weight] : DefaultLLVM()) {
    EXPECT_THAT(Mutants(*mutator, context_, Schedule(context_.workload.computation), 1), IsEmpty());
  }
}

TEST_F(MutatorTest, MisuseIsAnError) {
  Random random(1);
  const std::unique_ptr<Mutator> mutator = MutateTileSize();
  EXPECT_THAT(mutator->Apply(s_.trace(), random), FailsWith("has not been initialized"));
  ASSERT_OK(mutator->InitializeWithTuneContext(context_));
  EXPECT_THAT(mutator->Apply({{"unroll", {"c.z"}}}, random), FailsWith("step 1"));
}

TEST(MutateThreadBindingTest, ChangesThreadCountsAloneAndWithinTheBlocksLimit) {
  const TuneContext context =
      ContextOf("matmul:m=512,n=2048,k=8", "cuda -arch=sm_90 -max_threads_per_block=512");
  Schedule s(context.workload.computation);
  const auto [i0, i1] = s.Split("c.i", s.SampleCategory({{2, 1}, {4, 1}, {32, 1}}, 4));
  const std::vector<Sampled> sizes = s.SampleTileSizes("c.j", {1024, 8}, {32, 2});
  const auto [j0, j1, j2] = s.Split("c.j", sizes[0], sizes[1]);
  s.Reorder({i0, j0, i1, j1});
  s.Bind(s.Fuse({i0, j0}), "blockIdx.x");
  s.Bind(s.Fuse({i1, j1}), "threadIdx.x");
  EXPECT_THAT(Changes(Mutants(*MutateThreadBinding(), context, s, 100), s),
              ElementsAre(Pair("$0", ElementsAre("2")),
                          Pair("$1", UnorderedElementsAre("1", "2", "4", "8", "16", "64", "128"))));
  EXPECT_THAT(Changes(Mutants(*MutateTileSize(), context, s), s),
              ElementsAre(Pair("$2", Not(IsEmpty()))));
}

TEST(DefaultCudaTest, EachMutatorChangesTheRulesSchedules) {
  for (const char* spelling : {"matmul:m=512,n=512,k=512", "matmul:m=512,n=512,k=512,dtype=f16"}) {
    const TuneContext context = ContextOf(spelling, "cuda -arch=sm_80");
    const Computation& computation = context.workload.computation;
    const Schedule parent = *DefaultSchedule(computation, context.target);
    for (const auto& [mutator, weight] : DefaultMutators(context.target)) {
      const std::vector<Trace> mutants = Mutants(*mutator, context, parent, 5);
      EXPECT_THAT(mutants, Not(IsEmpty())) << mutator->AsString() << " " << spelling;
      for (const Trace& mutant : mutants) {
        EXPECT_OK(CheckFits(*Schedule::Replay(computation, mutant), context.target));
      }
    }
  }
}

class MutateParallelTest : public testing::Test {
 protected:
  MutateParallelTest() {
    s_.Split("c.i", 2, 3, 4);  // Four loops of 2, 2, 3 and 4.
    const std::string copy = s_.CacheRead("c", "a");
    const Loop fused = s_.Fuse({"c.i0", "c.i1"});
    s_.Parallel(fused);
    s_.ComputeAt(copy, s_.SampleComputeLocation(copy, fused));
    s_.Unroll("c.k");
  }

  // The steps after the first two.
  std::set<std::string> Endings(int64_t max_jobs_per_core) const {
    std::set<std::string> endings;
    for (const Trace& mutant : Mutants(*MutateParallel(max_jobs_per_core), context_, s_, 20)) {
      EXPECT_TRUE(std::equal(mutant.begin(), mutant.begin() + 2, s_.trace().begin()));
      endings.insert(ToString(Trace(mutant.begin() + 2, mutant.end())));
    }
    return endings;
  }

  static std::string Ending(std::string_view fusion, std::string_view parallel,
                            std::string_view location) {
    return absl::StrCat(fusion, "parallel(", parallel,
                        ")\n$0 = sample_compute_location(a_cache) -> ", location,
                        "\ncompute_at(a_cache, $0)\nunroll(c.k)\n");
  }

  const TuneContext context_ = ContextOf("matmul:m=48,n=8,k=4", "llvm -mcpu=znver3 -num-cores=2");
  Schedule s_{context_.workload.computation};
};

TEST_F(MutateParallelTest, FusesAnotherNumberOfLoopsAndLaterStepsFollow) {
  EXPECT_THAT(Endings(16),
              UnorderedElementsAre(
                  Ending("", "c.i0", "c.i1"),
                  Ending("fuse(c.i0, c.i1, c.i2)\n", "c.i0_i1_i2", "c.i0_i1_i2"),
                  Ending("fuse(c.i0, c.i1, c.i2, c.i3)\n", "c.i0_i1_i2_i3", "c.i0_i1_i2_i3")));
}

TEST_F(MutateParallelTest, StopsFusingOnceEachCoreHasItsJobs) {
  EXPECT_THAT(Endings(6), SizeIs(2));
  EXPECT_THAT(Endings(2), ElementsAre(Ending("", "c.i0", "c.i1")));
}

TEST(BuiltInTest, MutantsOfTheSearchSpaceReplayAndLower) {
  for (const char* spelling : {"matmul:m=197,n=100,k=300", "softmax:m=64,n=500"}) {
    const TuneContext context = ContextOf(spelling, "llvm -mcpu=znver3 -num-cores=2");
    const Schedule parent = *DefaultSchedule(context.workload.computation, context.target);
    size_t mutants = 0;
    for (const auto& [mutator, weight] : DefaultMutators(context.target)) {
      mutants += Mutants(*mutator, context, parent, 3).size();
    }
    EXPECT_GE(mutants, 3) << spelling;
  }
}

std::map<std::string, double> Weights(const Mutators& mutators) {
  std::map<std::string, double> weights;
  for (const auto& [mutator, weight] : mutators) weights[mutator->AsString()] = weight;
  return weights;
}

TEST(BuiltInTest, EachSetSumsToOneAndItsNamesParse) {
  for (const Mutators& set :
       {DefaultLLVM(), DefaultCUDA(), DefaultCUDATensorCore(), DefaultHexagon()}) {
    double sum = 0;
    for (const auto& [name, weight] : Weights(set)) {
      EXPECT_EQ(ParseMutator(name).value()->AsString(), name);
      sum += weight;
    }
    EXPECT_DOUBLE_EQ(sum, 1);
  }
  EXPECT_EQ(Weights(DefaultMutators(*Target::Parse("cuda -arch=sm_90"))), Weights(DefaultCUDA()));
  EXPECT_THAT(Weights(*ParseMutators("DefaultCUDA", 2)), Contains(Pair("MutateUnroll", 0.16)));
  EXPECT_THAT(Weights(*ParseMutators("MutateUnroll", 2)), ElementsAre(Pair("MutateUnroll", 2)));
}

TEST(BuiltInTest, ParsesSettingsAndExplainsMistakes) {
  EXPECT_EQ((*ParseMutator("MutateParallel"))->AsString(), "MutateParallel(max_jobs_per_core=16)");
  EXPECT_EQ((*ParseMutator("MutateParallel(max_jobs_per_core = 4)"))->AsString(),
            "MutateParallel(max_jobs_per_core=4)");
  EXPECT_THAT(ParseMutator("MutateParallel(jobs=4)"), FailsWith("max_jobs_per_core"));
  EXPECT_THAT(ParseMutator("MutateParallel(max_jobs_per_core=0)"), FailsWith("positive"));
  EXPECT_THAT(ParseMutator("MutateUnroll(3)"), FailsWith("has no settings"));
  EXPECT_THAT(ParseMutator("MutateUnrol"), FailsWith("did you mean 'MutateUnroll'"));
  EXPECT_THAT(ParseMutator(""), FailsWith("there are MutateTileSize, "));
}

TEST(MakeMutatorTest, ClonesHaveTheirOwnContextAndState) {
  const auto prototype = MakeMutator(
      "Counter", [calls = int64_t{0}](const TuneContext& context, const Trace&, Random&) mutable {
        return std::optional(Trace{{context.workload.spelling, {++calls}}});
      });
  Random random(1);
  for (const std::string spelling : {"softmax:m=1,n=2", "softmax:m=3,n=4"}) {
    const std::unique_ptr<Mutator> clone = prototype->Clone();
    EXPECT_EQ(clone->AsString(), "Counter");
    ASSERT_OK(clone->InitializeWithTuneContext(ContextOf(spelling)));
    EXPECT_EQ(ToString(**clone->Apply({}, random)), spelling + "(1)\n");
  }
  EXPECT_THAT(prototype->Apply({}, random), FailsWith("has not been initialized"));
}

}  // namespace
}  // namespace kdyno
