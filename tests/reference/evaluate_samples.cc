// Evaluates random workloads of every built-in op, for test_against_numpy.py.
//
// Each case is a line with the spelling and each argument's DTYPE:SHAPE. The inputs' bytes follow,
// and then the output's elements: doubles if they are floats, and otherwise i64.
#include <iostream>
#include <span>
#include <string>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "core/base/status_macros.h"
#include "core/op/op.h"
#include "core/op/random_workload.h"
#include "core/op/reference/evaluate.h"
#include "core/op/workload.h"
#include "core/runner/op_fixture.h"

namespace kdyno {
namespace {

template <typename T>
void Write(const std::vector<T>& elements) {
  std::cout.write(reinterpret_cast<const char*>(elements.data()), std::ssize(elements) * sizeof(T));
}

absl::Status PrintCase(const std::string& spelling, int set) {
  KDYNO_ASSIGN_OR_RETURN(const Workload workload, ParseWorkload(spelling));
  const Computation& computation = workload.computation;
  KDYNO_ASSIGN_OR_RETURN(const std::vector<InputSet> sets, InputSetsFor(computation));
  const auto inputs = std::span(sets[set].inputs).first(computation.inputs.size());
  KDYNO_ASSIGN_OR_RETURN(const auto outputs, reference::Evaluate(computation, inputs));

  std::cout << workload.spelling;
  for (const Tensor& tensor : computation.Arguments()) {
    std::cout << ' ' << InfoOf(tensor.dtype).name << ':' << absl::StrJoin(tensor.shape, "x");
  }
  std::cout << '\n';
  for (const Bytes& input : inputs) std::cout << input;
  for (const reference::Values& output : outputs) {
    Write(output.reals);
    Write(output.integers);
  }
  return absl::OkStatus();
}

absl::Status PrintCases(int cases_per_op, std::span<char*> others) {
  Random random(0);
  for (const Op* op : Ops()) {
    for (int i = 0; i < cases_per_op && !op->IsIntrinsic(); ++i) {
      KDYNO_RETURN_IF_ERROR(PrintCase(RandomWorkloadSpelling(*op, random), i % 2));
    }
  }
  for (const char* spelling : others) KDYNO_RETURN_IF_ERROR(PrintCase(spelling, 0));
  return absl::OkStatus();
}

}  // namespace
}  // namespace kdyno

int main(int argc, char** argv) {
  int cases_per_op;
  const absl::Status status =
      argc > 1 && absl::SimpleAtoi(argv[1], &cases_per_op)
          ? kdyno::PrintCases(cases_per_op, std::span(argv, argc).subspan(2))
          : absl::InvalidArgumentError("usage: evaluate_samples CASES_PER_OP [WORKLOAD...]");
  if (!status.ok()) std::cerr << status.message() << '\n';
  return status.ok() ? 0 : 1;
}
