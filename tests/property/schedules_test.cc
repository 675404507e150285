// Any legal schedule of any op computes what the reference does, for each instruction set.
// `./dev campaign` sets KDYNO_CASES and KDYNO_FIRST_SEED for a long run, or to repeat one case.
#include <algorithm>
#include <cstdlib>
#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/base/status_matchers.h"
#include "core/codegen/testing/run_kernels.h"
#include "core/op/random_workload.h"
#include "core/op/workload.h"
#include "core/runner/op_fixture.h"
#include "tests/property/odd_ops.h"
#include "tests/property/random_schedule.h"

namespace kdyno {
namespace {

constexpr int64_t kCasesPerBatch = 50;

int64_t Setting(const char* name, int64_t otherwise) {
  const char* text = std::getenv(name);
  return text ? std::atoll(text) : otherwise;
}

absl::StatusOr<Workload> DrawWorkload(Random& random) {
  const auto size = [&] {
    return std::array{1, 2, 3, 5, 7, 8, 13, 16, 17, 31, 40}[random.Below(11)];
  };
  const int64_t m = size();
  const int64_t n = size();
  switch (random.Below(10)) {
    case 0:
      return ParseWorkload(absl::StrCat("odd:m=", m, ",n=", n),
                           kOddOps[random.Below(std::size(kOddOps))]);
    case 1:  // The only ops that get tensor intrinsics are otherwise rare.
      return ParseWorkload(absl::StrCat("matmul:m=", m + 3, ",n=", n + 7, ",k=", size(),
                                        ",dtype=", random.Below(2) ? "i8" : "i16"));
    default:
      return ParseWorkload(RandomWorkloadSpelling(random));
  }
}

struct Case {
  std::string description;
  Computation computation;
  InputSet set;
};

class Batch {
 public:
  explicit Batch(const Target& target) : target_(target) {}

  absl::Status Add(uint64_t seed, std::map<std::string, int>& uses) {
    Random random(seed);
    KDYNO_ASSIGN_OR_RETURN(const Workload workload, DrawWorkload(random));
    const Computation& computation = workload.computation;
    KDYNO_ASSIGN_OR_RETURN(const Schedule drawn, RandomSchedule(computation, target_, random));
    for (const Step& step : drawn.trace()) ++uses[step.primitive];
    KDYNO_ASSIGN_OR_RETURN(const Schedule replayed, Schedule::Replay(computation, drawn.trace()));
    KDYNO_ASSIGN_OR_RETURN(Program program, replayed.Lower());
    KDYNO_ASSIGN_OR_RETURN(const std::vector<InputSet> sets, InputSetsFor(computation));
    const InputSet& set = sets[random.Below(sets.size())];
    cases_.push_back(
        {absl::StrCat("seed ", seed, ", ", workload.spelling, "\n", workload.definition, "\n",
                      ToString(drawn.trace()), ToString(program)),
         computation, set});
    runs_.push_back(
        {std::move(program), {set.inputs.begin(), set.inputs.begin() + computation.inputs.size()}});
    return absl::OkStatus();
  }

  void Check() const {
    const std::vector<KernelOutputs> outputs = RunKernels(runs_, target_);
    for (size_t i = 0; i < cases_.size(); ++i) {
      const Case& one = cases_[i];
      EXPECT_OK(outputs[i].ok() ? CheckOutputs(one.computation, one.set, *outputs[i])
                                : outputs[i].status())
          << one.description;
    }
  }

 private:
  const Target& target_;
  std::vector<Case> cases_;
  std::vector<KernelRun> runs_;
};

class SchedulesTest : public testing::TestWithParam<InstructionSet> {};

TEST_P(SchedulesTest, ComputeWhatTheReferenceDoes) {
  const Target& target = GetParam().target;
  if (const absl::Status runnable = CheckRunnable(target); !runnable.ok()) {
    GTEST_SKIP() << runnable.message();
  }
  // Each instruction set has a million seeds of its own.
  const std::vector<InstructionSet> sets = InstructionSets();
  const int64_t own =
      std::ranges::find(sets, GetParam().name, &InstructionSet::name) - sets.begin();
  const int64_t first = own * 1'000'000 + Setting("KDYNO_FIRST_SEED", 0) % 1'000'000;
  const int64_t end = first + Setting("KDYNO_CASES", 100);

  std::map<std::string, int> uses;
  for (int64_t seed = first; seed < end && !HasFailure();) {
    Batch batch(target);
    for (const int64_t stop = std::min(end, seed + kCasesPerBatch); seed < stop; ++seed) {
      EXPECT_OK(batch.Add(seed, uses)) << "seed " << seed;
    }
    batch.Check();
  }
  std::cout << end - first
            << " cases, with these steps: " << absl::StrJoin(uses, ", ", absl::PairFormatter(" "))
            << "\n";
}

INSTANTIATE_TEST_SUITE_P(, SchedulesTest, testing::ValuesIn(InstructionSets(/*cores=*/2)),
                         [](const auto& info) { return info.param.name; });

}  // namespace
}  // namespace kdyno
