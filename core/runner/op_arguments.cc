#include "core/runner/op_arguments.h"

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/base/status_macros.h"

namespace kdyno {
namespace {

// Equal exactly for arguments that a kernel cannot tell apart.
std::string Describe(const v1::Argument& argument) {
  if (!argument.has_tensor()) return "a scalar";
  const v1::Tensor& tensor = argument.tensor();
  const char* role = tensor.role() == v1::ROLE_IN      ? "an input"
                     : tensor.role() == v1::ROLE_OUT   ? "an output"
                     : tensor.role() == v1::ROLE_INOUT ? "an in-out"
                                                       : "a tensor with no role";
  return absl::StrCat(role, " ", InfoOf(*ParseDtype(tensor.dtype())).name, ":",
                      absl::StrJoin(tensor.shape(), "x"));
}

}  // namespace

absl::StatusOr<Workload> WorkloadOf(const v1::Workload& message) {
  return ParseWorkload(message.spelling(), message.definition());
}

void SetArguments(const Computation& computation, RunnerInput& input) {
  input.clear_arguments();
  for (const Tensor& tensor : computation.Arguments()) {
    const bool is_input = input.arguments_size() < std::ssize(computation.inputs);
    v1::Tensor& argument = *input.add_arguments()->mutable_tensor();
    argument.set_dtype(InfoOf(tensor.dtype).name);
    argument.mutable_shape()->Assign(tensor.shape.begin(), tensor.shape.end());
    argument.set_role(is_input ? v1::ROLE_IN : v1::ROLE_OUT);
  }
}

void SetOp(const Workload& workload, RunnerInput& input) {
  SetArguments(workload.computation, input);
  v1::Workload& op = *input.mutable_check()->mutable_op();
  op.set_spelling(workload.spelling);
  op.set_definition(workload.definition);
}

absl::Status ValidateOp(const RunnerInput& input) {
  const absl::StatusOr<Workload> workload = WorkloadOf(input.check().op());
  KDYNO_RETURN_IF_ERROR(WithContext(workload.status(), "op"));
  const std::vector<Tensor> tensors = workload->computation.Arguments();
  if (input.arguments_size() != std::ssize(tensors)) {
    const auto name = [](std::string* text, const Tensor& tensor) { *text += tensor.name; };
    return absl::InvalidArgumentError(
        absl::StrCat(workload->spelling, " takes ", tensors.size(), " arguments (",
                     absl::StrJoin(tensors, ", ", name), "), not ", input.arguments_size()));
  }
  RunnerInput wanted;
  SetArguments(workload->computation, wanted);
  for (int i = 0; i < input.arguments_size(); ++i) {
    const std::string is = Describe(input.arguments(i)), should_be = Describe(wanted.arguments(i));
    if (is == should_be) continue;
    return absl::InvalidArgumentError(absl::StrCat("argument ", i, " is ", is, ", but ",
                                                   tensors[i].name, " of ", workload->spelling,
                                                   " is ", should_be));
  }
  return absl::OkStatus();
}

}  // namespace kdyno
