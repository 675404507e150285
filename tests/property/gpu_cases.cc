#include "tests/property/gpu_cases.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "core/base/status_macros.h"
#include "core/codegen/compile.h"
#include "core/codegen/machine.h"

namespace kdyno {
namespace {

template <typename T>
T Any(std::initializer_list<T> values, Random& random) {
  return values.begin()[random.Below(values.size())];
}

}  // namespace

std::vector<const Op*> BuiltInOps() {
  std::vector<const Op*> ops = Ops();
  std::erase_if(ops, [](const Op* op) { return op->IsIntrinsic(); });
  return ops;
}

absl::StatusOr<Workload> DrawProduct(Random& random) {
  const int m = Any({5, 16, 17, 33, 64, 70}, random);
  const int n = Any({8, 16, 23, 40, 64, 129}, random);
  const int k = Any({7, 16, 32, 50, 96, 131}, random);
  const std::string spellings[] = {
      absl::StrFormat("matmul:m=%d,n=%d,k=%d", m, n, k),
      absl::StrFormat("matmul:m=%d,n=%d,k=%d,transpose_a=true,bias=true,activation=relu", m, n, k),
      absl::StrFormat("matmul:m=%d,n=%d,k=%d,transpose_b=true,batch=2", m, n, k),
      absl::StrFormat("conv1d:n=1,k=3,pad=1,w=%d,co=%d,ci=%d", m, n, k / 2),
      absl::StrFormat("conv2d:n=2,k=3,pad=1,stride=2,h=5,w=%d,co=%d,ci=%d", m / 4, n, k / 4)};
  const std::string& spelling = spellings[random.Below(std::size(spellings))];
  return ParseWorkload(
      absl::StrCat(spelling, ",dtype=", Any({"f16", "f16", "bf16", "i8", "i8", "f32"}, random)));
}

absl::StatusOr<Workload> DrawLongRows(Random& random) {
  const int m = Any({1, 3, 9}, random);
  const int n = Any({96, 257, 1000, 2048, 4100}, random);
  const std::string spellings[] = {absl::StrFormat("softmax:m=%d,n=%d", m, n),
                                   absl::StrFormat("layer_norm:m=%d,n=%d", m, n),
                                   absl::StrFormat("rms_norm:m=%d,n=%d", m, n),
                                   absl::StrFormat("softmax:m=1,n=%d", 17000 + n),
                                   absl::StrFormat("reduce:shape=%d,axes=0", 17000 + n),
                                   absl::StrFormat("reduce:shape=%dx%d,axes=0,op=max", n, m),
                                   absl::StrFormat("transpose:shape=%dx%d", 11 * m, n / 8)};
  const std::string& spelling = spellings[random.Below(std::size(spellings))];
  return ParseWorkload(
      absl::StrCat(spelling, ",dtype=", Any({"f32", "f32", "f16", "f64"}, random)));
}

Target GpuTarget(int capability) {
  return *Target::Parse(absl::StrCat("cuda -arch=sm_", capability));
}

absl::StatusOr<std::string> PtxOf(const Schedule& schedule, const Target& target) {
  KDYNO_ASSIGN_OR_RETURN(const Machine machine, Machine::Of(target));
  KDYNO_ASSIGN_OR_RETURN(const GpuProgram program, schedule.Lower(*machine.gpu));
  return Compile(program, target);
}

}  // namespace kdyno
