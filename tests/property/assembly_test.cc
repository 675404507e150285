// NVIDIA's assembler takes the PTX of sampled schedules, at real sizes, and seldom has to spill.
// Set KDYNO_CASES for a long run.
#include <cstdlib>

#include "absl/strings/str_cat.h"
#include "client/build/ptxas_log.h"
#include "core/base/file.h"
#include "core/base/process.h"
#include "core/base/status_matchers.h"
#include "core/search/space.h"
#include "tests/property/cases.h"
#include "tests/property/gpu_cases.h"

namespace kdyno {
namespace {

// Each op's example, and then the products that press hardest on registers.
std::vector<std::string> Workloads() {
  std::vector<std::string> spellings;
  for (const Op* op : BuiltInOps()) spellings.push_back(op->name + ":" + op->example);
  for (const char* dtype : {"f32", "f16", "bf16", "i8"}) {
    spellings.push_back(absl::StrCat("matmul:m=4096,n=4096,k=4096,dtype=", dtype));
    spellings.push_back(absl::StrCat("conv2d:n=32,h=27,w=27,ci=96,co=200,k=3,pad=1,dtype=", dtype));
  }
  spellings.insert(spellings.end(), {"softmax:m=8192,n=4096", "layer_norm:m=8192,n=4096"});
  return spellings;
}

// The bytes that all its kernels spill.
absl::StatusOr<int64_t> Assemble(const std::string& ptx, int capability) {
  KDYNO_ASSIGN_OR_RETURN(const TempFolder folder, TempFolder::Create());
  KDYNO_RETURN_IF_ERROR(WriteFile(folder.path() / "kernel.ptx", ptx));
  const std::string command[] = {absl::StrCat(std::getenv("KDYNO_TOOLCHAIN"), "/bin/ptxas"),
                                 "--verbose",
                                 absl::StrCat("-arch=sm_", capability),
                                 folder.path() / "kernel.ptx",
                                 "-o",
                                 folder.path() / "kernel.cubin"};
  KDYNO_ASSIGN_OR_RETURN(const Completion done, RunToCompletion(command, std::chrono::minutes(5)));
  const std::vector<AssembledKernel> kernels = KernelsInLog(done.output);
  if (done.wait_status != 0 || kernels.empty()) return absl::InvalidArgumentError(done.output);
  int64_t bytes = 0;
  for (const AssembledKernel& kernel : kernels) bytes += kernel.spill_bytes;
  return bytes;
}

class AssemblyTest : public testing::TestWithParam<int> {};

TEST_P(AssemblyTest, TakesEverySampleAndNineInTenDoNotSpill) {
  const std::vector<std::string> spellings = Workloads();
  const Target target = GpuTarget(GetParam());
  const int64_t count = Setting("KDYNO_CASES", spellings.size());
  int64_t spilled = 0;
  for (int64_t seed = 0; seed < count; ++seed) {
    const std::string& spelling = spellings[seed % spellings.size()];
    SCOPED_TRACE(absl::StrCat(spelling, ", seed ", seed));
    ASSERT_OK_AND_ASSIGN(const Workload workload, ParseWorkload(spelling));
    ASSERT_OK_AND_ASSIGN(const Schedule schedule,
                         SampleSchedule(workload.computation, target, seed));
    ASSERT_OK_AND_ASSIGN(const std::string ptx, PtxOf(schedule, target));
    ASSERT_OK_AND_ASSIGN(const int64_t bytes, Assemble(ptx, GetParam()));
    if (bytes == 0) continue;
    std::cout << spelling << ", seed " << seed << ", spills " << bytes << " bytes\n";
    ++spilled;
  }
  std::cout << count << " assembled, and " << spilled << " of them spill\n";
  EXPECT_LE(spilled, count / 10);
}

TEST_P(AssemblyTest, TwoResidentBlocksShareTheRegisters) {
  const Computation matmul = ParseWorkload("matmul:m=4096,n=4096,k=4096")->computation;
  Trace trace = DefaultSchedule(matmul, GpuTarget(GetParam()))->trace();
  trace.back() = {"pragma", {"c_matmul.k0", std::string(kResidentBlocks), 2}};
  ASSERT_OK_AND_ASSIGN(const Schedule s, Schedule::Replay(matmul, trace));
  ASSERT_OK_AND_ASSIGN(const std::string ptx, PtxOf(s, GpuTarget(GetParam())));
  EXPECT_THAT(ptx, testing::HasSubstr(".minnctapersm 2"));
  EXPECT_OK(Assemble(ptx, GetParam()));
}

INSTANTIATE_TEST_SUITE_P(, AssemblyTest, testing::Values(75, 80, 90),
                         [](const auto& info) { return absl::StrCat("sm_", info.param); });

}  // namespace
}  // namespace kdyno
