// The PTX of any legal schedule computes what the reference does, with no race, in the emulator.
// Set KDYNO_CASES and KDYNO_FIRST_SEED for a long run, or to repeat one case.
#include <algorithm>
#include <map>

#include "absl/functional/function_ref.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "core/artifact/launch_list.h"
#include "core/base/status_matchers.h"
#include "core/op/random_workload.h"
#include "core/runner/op_fixture.h"
#include "core/search/mutators/built_in.h"
#include "core/search/space.h"
#include "tests/emulator/emulator.h"
#include "tests/property/cases.h"
#include "tests/property/gpu_cases.h"
#include "tests/property/random_schedule.h"

namespace kdyno {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::Key;

// As the driver aligns it, and full of NaNs.
class DeviceBuffer {
 public:
  explicit DeviceBuffer(size_t bytes) : storage_(bytes + kAlignment, '\xff'), bytes_(bytes) {}

  char* data() { return &storage_[-reinterpret_cast<uintptr_t>(storage_.data()) % kAlignment]; }
  Bytes contents() { return {data(), bytes_}; }
  emulator::Launch::Range range() { return {reinterpret_cast<uintptr_t>(data()), bytes_}; }

 private:
  static constexpr size_t kAlignment = 256;

  std::vector<char> storage_;
  size_t bytes_;
};

absl::Status CheckPtx(const std::string& ptx, const Computation& computation, Random& random) try {
  KDYNO_ASSIGN_OR_RETURN(const LaunchList list, LaunchList::FromPtx(ptx));
  KDYNO_ASSIGN_OR_RETURN(const std::vector<InputSet> sets, InputSetsFor(computation));
  const InputSet& set = sets[random.Below(sets.size())];
  std::vector<DeviceBuffer> buffers;
  for (const Tensor& tensor : computation.Arguments()) {
    const size_t i = buffers.size();
    buffers.emplace_back(tensor.elements() * InfoOf(tensor.dtype).size);
    if (i < computation.inputs.size()) std::ranges::copy(set.inputs[i], buffers[i].data());
  }
  const size_t tensors = buffers.size();
  if (list.workspace_bytes > 0) buffers.emplace_back(list.workspace_bytes);

  const std::map<std::string, emulator::Kernel> kernels = emulator::ParsePtx(ptx);
  for (const LaunchList::Launch& listed : list.launches) {
    emulator::Launch launch = {.blocks = static_cast<uint32_t>(listed.blocks),
                               .threads = static_cast<uint32_t>(listed.threads),
                               .shared_bytes = static_cast<uint32_t>(listed.shared_bytes)};
    for (DeviceBuffer& buffer : buffers) {
      launch.arguments.push_back(launch.memory.emplace_back(buffer.range()).start);
    }
    emulator::Run(kernels.at(listed.entry), launch);
  }

  std::vector<Bytes> outputs;
  for (size_t i = 0; i < tensors; ++i) {
    if (i >= computation.inputs.size()) {
      outputs.push_back(buffers[i].contents());
    } else if (buffers[i].contents() != set.inputs[i]) {
      return absl::DataLossError("it changed an input");
    }
  }
  return CheckOutputs(computation, set, outputs);
} catch (const emulator::Fault& fault) {
  return absl::AbortedError(fault.what());
}

absl::StatusOr<Schedule> Sample(const Computation& computation, const Target& target,
                                Random& random) {
  return random.Below(4) == 0 ? DefaultSchedule(computation, target)
                              : SampleSchedule(computation, target, random.Bits());
}

absl::StatusOr<Schedule> Mutate(const Computation& computation, const Target& target,
                                Random& random) {
  KDYNO_ASSIGN_OR_RETURN(const Schedule parent, Sample(computation, target, random));
  Trace trace = parent.trace();
  for (const auto& [prototype, weight] : DefaultMutators(target)) {
    const std::unique_ptr<Mutator> mutator = prototype->Clone();
    KDYNO_RETURN_IF_ERROR(
        mutator->InitializeWithTuneContext({{.computation = computation}, target}));
    for (int times = 0; times < 2; ++times) {
      KDYNO_ASSIGN_OR_RETURN(const std::optional<Trace> mutant, mutator->Apply(trace, random));
      trace = mutant.value_or(trace);
    }
  }
  return Schedule::Replay(computation, trace);
}

class GpuSchedulesTest : public testing::TestWithParam<int> {
 protected:
  using DrawOp = absl::FunctionRef<absl::StatusOr<Workload>(Random&)>;
  using DrawSchedule = absl::StatusOr<Schedule>(const Computation&, const Target&, Random&);

  // That share of KDYNO_CASES.
  void CheckCases(double share, DrawOp draw_op, DrawSchedule draw_schedule) {
    // Each architecture has a million seeds of its own.
    const int64_t first = GetParam() * 1'000'000 + Setting("KDYNO_FIRST_SEED", 0) % 1'000'000;
    for (int64_t seed = first; seed < first + cases_ * share && !HasFailure(); ++seed) {
      SCOPED_TRACE(absl::StrCat("seed ", seed));
      Random random(seed);
      ASSERT_OK_AND_ASSIGN(const Workload workload, draw_op(random));
      SCOPED_TRACE(absl::StrCat(workload.spelling, "\n", workload.definition));
      ASSERT_OK_AND_ASSIGN(const Schedule drawn,
                           draw_schedule(workload.computation, target_, random));
      SCOPED_TRACE(ToString(drawn.trace()));
      ASSERT_OK_AND_ASSIGN(const Schedule replayed,
                           Schedule::Replay(workload.computation, drawn.trace()));
      ASSERT_OK_AND_ASSIGN(const std::string ptx, PtxOf(replayed, target_));
      EXPECT_OK(CheckPtx(ptx, workload.computation, random));
      ++uses_["cases"];
      for (const char* feature : {"bar.sync", "cp.async", "shfl", "ldmatrix", ".trans", ".f32.f16",
                                  ".f32.bf16.bf16", ".s8.s8", ".v4", ".entry kernel_1"}) {
        if (absl::StrContains(ptx, feature)) ++uses_[feature];
      }
    }
  }

  void ExpectUses(std::initializer_list<const char*> features) const {
    std::cout << absl::StrJoin(uses_, ", ", absl::PairFormatter(" ")) << "\n";
    if (cases_ < kUsualCases || HasFailure()) return;
    for (const char* feature : features) EXPECT_THAT(uses_, Contains(Key(feature)));
  }

  static constexpr int64_t kUsualCases = 100;

  const Target target_ = GpuTarget(GetParam());
  const int64_t cases_ = Setting("KDYNO_CASES", kUsualCases);
  std::map<std::string, int> uses_;  // The cases whose PTX has some text.
};

TEST_P(GpuSchedulesTest, SampledOnesOfEveryOpComputeWhatTheReferenceDoes) {
  for (const Op* op : BuiltInOps()) {
    CheckCases(
        0.05, [&](Random& random) { return ParseWorkload(RandomWorkloadSpelling(*op, random)); },
        Sample);
  }
  CheckCases(0.15, DrawOddOp, Sample);
  CheckCases(0.15, DrawConversions, Sample);
  ExpectUses({"bar.sync", "shfl"});
}

TEST_P(GpuSchedulesTest, SoDoTilesOfProducts) {
  CheckCases(0.3, DrawProduct, Sample);
  ExpectUses({"ldmatrix", ".trans", ".f32.f16", ".s8.s8", ".v4"});
  if (GetParam() >= 80) ExpectUses({"cp.async", ".f32.bf16.bf16"});
}

TEST_P(GpuSchedulesTest, SoDoLongRows) {
  CheckCases(0.2, DrawLongRows, Sample);
  ExpectUses({"bar.sync", "shfl", ".entry kernel_1"});
}

TEST_P(GpuSchedulesTest, SoDoTheirMutants) {
  CheckCases(0.1, DrawProduct, Mutate);
  CheckCases(0.05, DrawLongRows, Mutate);
  ExpectUses({"ldmatrix", "shfl"});
}

TEST_P(GpuSchedulesTest, SoDoAnyLegalSteps) {
  const auto draw = [](Random& random) {
    const int64_t kind = random.Below(10);
    return kind == 0   ? DrawProduct(random)
           : kind <= 2 ? DrawOddOp(random)
                       : ParseWorkload(RandomWorkloadSpelling(random));
  };
  CheckCases(0.6, draw, RandomSchedule);
  ExpectUses({"bar.sync"});
}

TEST_P(GpuSchedulesTest, SoDoIndicesOfOver32Bits) {
  const auto draw = [](Random& random) {
    return ParseWorkload(absl::StrCat("far:n=37,m=", DrawSize(random) + 4),
                         "input x: f32[m, n]\ny[i < m] += x[i * 1073741827 % m, j]");
  };
  CheckCases(0.05, draw, Sample);
}

TEST_P(GpuSchedulesTest, SoDoesAReductionAcrossTwoDimensionsOfThreads) {
  const Computation matmul = ParseWorkload("matmul:m=10,n=12,k=70")->computation;
  Schedule s(matmul);
  const auto [rows, lanes] = s.Split("c.k", 32);
  s.Bind(rows, "threadIdx.y");
  s.Bind(lanes, "threadIdx.x");
  ASSERT_OK_AND_ASSIGN(const std::string ptx, PtxOf(s, target_));
  Random random(0);
  EXPECT_OK(CheckPtx(ptx, matmul, random));
}

TEST_P(GpuSchedulesTest, RemovingAnyBarrierOrWaitIsFound) {
  for (const char* spelling : {"matmul:m=40,n=40,k=131", "matmul:m=40,n=40,k=160,dtype=f16",
                               "softmax:m=2,n=1000", "transpose:shape=40x70"}) {
    SCOPED_TRACE(spelling);
    const Computation computation = ParseWorkload(spelling)->computation;
    ASSERT_OK_AND_ASSIGN(const std::string ptx,
                         PtxOf(*DefaultSchedule(computation, target_), target_));
    Random random(0);
    ASSERT_OK(CheckPtx(ptx, computation, random));
    ASSERT_THAT(ptx, HasSubstr("bar.sync"));
    for (const char* instruction : {"bar.sync", "cp.async.wait_group"}) {
      for (size_t at = 0; (at = ptx.find(instruction, at + 1)) != std::string::npos;) {
        const absl::Status found = CheckPtx(std::string(ptx).insert(at, "//"), computation, random);
        EXPECT_THAT(found.message(), testing::ContainsRegex("(race on|written that) shared memory"))
            << instruction << " at " << at;
      }
    }
  }
}

TEST_P(GpuSchedulesTest, AFragmentInTheWrongLayoutIsFound) {
  const Computation matmul = ParseWorkload("matmul:m=32,n=32,k=32,dtype=f16")->computation;
  ASSERT_OK_AND_ASSIGN(const std::string ptx, PtxOf(*DefaultSchedule(matmul, target_), target_));
  Random random(0);
  EXPECT_OK(CheckPtx(ptx, matmul, random));
  EXPECT_FALSE(CheckPtx(absl::StrReplaceAll(ptx, {{".trans", ""}}), matmul, random).ok());
}

INSTANTIATE_TEST_SUITE_P(, GpuSchedulesTest, testing::Values(75, 80, 90),
                         [](const auto& info) { return absl::StrCat("sm_", info.param); });

}  // namespace
}  // namespace kdyno
