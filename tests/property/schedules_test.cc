// Any legal schedule of any op computes what the reference does, for each instruction set.
// Set KDYNO_CASES and KDYNO_FIRST_SEED for a long run, or to repeat one case.
#include <algorithm>
#include <map>

#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/base/status_matchers.h"
#include "core/codegen/testing/run_kernels.h"
#include "core/op/random_workload.h"
#include "core/op/workload.h"
#include "core/runner/op_fixture.h"
#include "core/search/space.h"
#include "tests/property/cases.h"
#include "tests/property/odd_ops.h"
#include "tests/property/random_schedule.h"

namespace kdyno {

void PrintTo(const InstructionSet& set, std::ostream* out) { *out << set.name; }

namespace {

using testing::Contains;
using testing::Key;

constexpr int64_t kCasesPerBatch = 50;

// Large enough for tensor intrinsics of that many lanes.
absl::StatusOr<Workload> DrawIntegerProduct(Random& random, int64_t lanes = 16) {
  const int64_t scale = lanes / 16;
  const int64_t rows = DrawSize(random) + 3;
  const int64_t columns = DrawSize(random) * scale + lanes - 1 + random.Below(scale);
  const int64_t depth = DrawSize(random) * scale + 3 + random.Below(scale);
  const std::string dtype = random.Below(4) ? ",dtype=i8" : ",dtype=i16";
  return ParseWorkload(
      random.Below(3)
          ? absl::StrCat("matmul:m=", rows, ",n=", columns, ",k=", depth, dtype)
          : absl::StrCat("conv1d:n=1,k=3,pad=1,w=", rows, ",co=", columns, ",ci=", depth, dtype));
}

absl::StatusOr<Workload> DrawWorkload(Random& random) {
  switch (random.Below(10)) {
    case 0:
      return DrawOddOp(random);
    case 1:
      return DrawConversions(random);
    case 2:
      return DrawIntegerProduct(random);
    default:
      return ParseWorkload(RandomWorkloadSpelling(random));
  }
}

// Programs, each with inputs and what its op gives for them.
class Batch {
 public:
  absl::Status Add(const Computation& computation, Program program, Random& random) {
    KDYNO_ASSIGN_OR_RETURN(const std::vector<InputSet> sets, InputSetsFor(computation));
    const InputSet& set = sets[random.Below(sets.size())];
    cases_.emplace_back(computation, set);
    runs_.push_back({std::move(program),
                     {set.inputs.begin(), set.inputs.begin() + std::ssize(computation.inputs)}});
    return absl::OkStatus();
  }

  std::vector<absl::Status> Check(const Target& target) const {
    std::vector<absl::Status> verdicts;
    for (const KernelOutputs& outputs : RunKernels(runs_, target)) {
      const auto& [computation, set] = cases_[verdicts.size()];
      verdicts.push_back(outputs.ok() ? CheckOutputs(computation, set, *outputs)
                                      : outputs.status());
    }
    return verdicts;
  }

 private:
  std::vector<std::pair<Computation, InputSet>> cases_;
  std::vector<KernelRun> runs_;
};

class SchedulesTest : public testing::TestWithParam<InstructionSet> {
 protected:
  using DrawOp = absl::FunctionRef<absl::StatusOr<Workload>(Random&)>;
  using DrawSchedule =
      absl::FunctionRef<absl::StatusOr<Schedule>(const Computation&, const Target&, Random&)>;

  void SetUp() override {
    if (const absl::Status runnable = CheckRunnable(GetParam().target); !runnable.ok()) {
      GTEST_SKIP() << runnable.message();
    }
  }

  void CheckCases(int64_t count, DrawOp draw_op, DrawSchedule draw_schedule) {
    // Each instruction set has a million seeds of its own.
    const std::vector<InstructionSet> sets = InstructionSets();
    const int64_t own =
        std::ranges::find(sets, GetParam().name, &InstructionSet::name) - sets.begin();
    const int64_t first = own * 1'000'000 + Setting("KDYNO_FIRST_SEED", 0) % 1'000'000;
    for (int64_t done = 0; done < count && !HasFailure(); done += kCasesPerBatch) {
      CheckBatch(first + done, std::min(kCasesPerBatch, count - done), draw_op, draw_schedule);
    }
    std::cout << count << " cases, with these steps: "
              << absl::StrJoin(uses_, ", ", absl::PairFormatter(" ")) << "\n";
  }

  const std::map<std::string, int>& uses() const { return uses_; }

 private:
  void CheckBatch(int64_t first, int64_t count, DrawOp draw_op, DrawSchedule draw_schedule) {
    Batch batch;
    std::vector<std::string> descriptions;
    for (int64_t seed = first; seed < first + count; ++seed) {
      SCOPED_TRACE(absl::StrCat("seed ", seed));
      Random random(seed);
      ASSERT_OK_AND_ASSIGN(const Workload workload, draw_op(random));
      const Computation& computation = workload.computation;
      ASSERT_OK_AND_ASSIGN(const Schedule drawn,
                           draw_schedule(computation, GetParam().target, random));
      for (const Step& step : drawn.trace()) ++uses_[step.primitive];
      ASSERT_OK_AND_ASSIGN(const Schedule replayed, Schedule::Replay(computation, drawn.trace()));
      ASSERT_OK_AND_ASSIGN(const Program program, replayed.Lower());
      ASSERT_OK(batch.Add(computation, program, random));
      descriptions.push_back(absl::StrCat("seed ", seed, ", ", workload.spelling, "\n",
                                          workload.definition, "\n", ToString(drawn.trace()),
                                          ToString(program)));
    }
    const std::vector<absl::Status> verdicts = batch.Check(GetParam().target);
    for (size_t i = 0; i < verdicts.size(); ++i) EXPECT_OK(verdicts[i]) << descriptions[i];
  }

  std::map<std::string, int> uses_;  // Of each primitive.
};

TEST_P(SchedulesTest, ComputeWhatTheReferenceDoes) {
  const int64_t count = Setting("KDYNO_CASES", 100);
  CheckCases(count, DrawWorkload, RandomSchedule);
  if (count < 100) return;
  for (const char* primitive : {"split", "fuse", "reorder", "compute_at", "store_at", "inline",
                                "cache_read", "pack", "cache_write", "rfactor", "unroll",
                                "vectorize", "parallel", "bind", "prefetch", "pragma"}) {
    EXPECT_THAT(uses(), Contains(Key(primitive)));
  }
}

// Random steps hardly ever arrange loops as a tensor intrinsic needs them, but the search does.
absl::StatusOr<Schedule> DrawTensorized(const Computation& computation, const Target& target,
                                        Random& random) {
  for (int tries = 1;; ++tries) {
    absl::StatusOr<Schedule> schedule = SampleSchedule(computation, target, random.Bits());
    if (!schedule.ok() || tries == 10 ||
        std::ranges::count(schedule->trace(), "tensorize", &Step::primitive) > 0) {
      return schedule;
    }
  }
}

TEST_P(SchedulesTest, SoDoTensorIntrinsics) {
  const int64_t count = Setting("KDYNO_CASES", 100) / 10 + 1;
  const int64_t lanes = GetParam().name.starts_with("hvx") ? 32 : 16;
  CheckCases(
      count, [&](Random& random) { return DrawIntegerProduct(random, lanes); }, DrawTensorized);
  if (count >= 10) EXPECT_THAT(uses(), Contains(Key("tensorize")));
}

// Vectors of bytes are far wider than the sizes above, so these have rows that fill some.
absl::StatusOr<Workload> DrawWideIntegers(Random& random) {
  const int64_t width = std::array{16, 33, 48, 64, 100, 128, 145, 256, 300}[random.Below(9)];
  const int64_t rows = 1 + random.Below(5);
  const std::string_view dtype = std::array{"i8", "i16", "i32", "u8", "u16"}[random.Below(5)];
  const std::string_view factors = random.Below(3) ? "i8" : "i16";
  const std::string spellings[] = {
      absl::StrCat("depthwise_conv2d:n=1,k=3,pad=1,h=2,w=", rows, ",c=", width, ",dtype=", factors),
      absl::StrCat("matmul:k=5,bias=true,activation=relu,m=", rows, ",n=", width,
                   ",dtype=", factors)};
  if (random.Below(2)) return ParseWorkload(spellings[random.Below(std::size(spellings))]);
  const std::string_view to = std::array{"i8", "i16", "i32", "u8", "u32"}[random.Below(5)];
  return ParseWorkload(absl::StrCat("odd:m=", rows, ",n=", width, ",from=", dtype, ",to=", to),
                       kWideIntegers);
}

TEST_P(SchedulesTest, SoDoLongRowsOfIntegers) {
  const auto draw = [](const Computation& computation, const Target& target, Random& random) {
    return SampleSchedule(computation, target, random.Bits());
  };
  CheckCases(Setting("KDYNO_CASES", 100) / 10 + 1, DrawWideIntegers, draw);
}

// LLVM once made wrong code of each for Hexagon.
TEST_P(SchedulesTest, SoDoKnownHardCases) {
  for (const char* spelling : {
           "matmul:m=4,n=48,k=8,dtype=i16",                   // Ends with half a vector.
           "conv1d:n=1,w=11,ci=6,co=65,k=3,pad=1,dtype=i16",  // Packs rows that are not aligned.
           "matmul:m=64,n=32,k=256,dtype=i8",                 // Sums long rows of bytes.
       }) {
    CheckCases(4, [&](Random&) { return ParseWorkload(spelling); }, DrawTensorized);
  }
}

// Changes the loop at `position`, in the order of the text. Counts `position` down on the way.
void MoveEndOfLoop(Block& block, int& position, int64_t change) {
  for (Statement& statement : block) {
    if (auto* loop = std::get_if<For>(&statement); loop && position-- == 0) {
      loop->end = loop->end + change;
    }
    for (Block* inner : BlocksOf(statement)) MoveEndOfLoop(*inner, position, change);
  }
}

TEST_P(SchedulesTest, APlantedFaultIsFound) {
  const Computation matmul = ParseWorkload("matmul:m=5,n=19,k=7,bias=true")->computation;
  Schedule s(matmul);
  s.Vectorize(s.Split("c.j", 8)[1]);
  s.ComputeAt("product", "c.j0");
  s.Parallel("c.i");
  ASSERT_OK_AND_ASSIGN(const Program right, s.Lower());

  Random random(0);
  Batch batch;
  ASSERT_OK(batch.Add(matmul, right, random));
  const auto plant = [&](int position, int64_t change) {
    Program faulty = right;
    MoveEndOfLoop(faulty.body, position, change);
    EXPECT_OK(position < 0 ? batch.Add(matmul, faulty, random) : absl::OkStatus());
    return position < 0;
  };
  plant(0, 1);  // A row too many.
  int loops = 0;
  while (plant(loops, -1)) ++loops;
  EXPECT_GE(loops, 5);

  const std::vector<absl::Status> verdicts = batch.Check(GetParam().target);
  EXPECT_OK(verdicts[0]);
  for (size_t i = 1; i < verdicts.size(); ++i) EXPECT_FALSE(verdicts[i].ok()) << "fault " << i;
}

INSTANTIATE_TEST_SUITE_P(, SchedulesTest, testing::ValuesIn(InstructionSets(/*cores=*/2)),
                         [](const auto& info) { return info.param.name; });

}  // namespace
}  // namespace kdyno
