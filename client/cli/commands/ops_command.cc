#include "client/cli/commands/ops_command.h"

#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "client/cli/output/json.h"
#include "client/cli/output/table.h"
#include "client/cli/output/terminal.h"
#include "core/base/status_macros.h"
#include "core/op/op.h"
#include "core/op/workload.h"

namespace kdyno {
namespace {

std::string ExampleOf(const Op& op) { return absl::StrCat(op.name, ":", op.example); }

std::string OpJson(const Op& op) {
  std::vector<JsonObject> fields;
  for (const Field& field : op.fields) {
    JsonObject& json = fields.emplace_back();
    json.Add("name", field.name).Add("values", ValidValues(field));
    field.default_value ? json.Add("default", *field.default_value)
                        : json.Add("default", RawJson{});
    json.Add("description", field.description);
  }
  JsonObject json;
  json.Add("name", op.name)
      .Add("description", op.description)
      .Add("intrinsic", op.IsIntrinsic())
      .Add("type", ToString(op.type))
      .Add("num_inputs", op.num_inputs)
      .Add("support_level", op.support_level)
      .Add("primitive", IsPrimitiveOp(op))
      .Add("fields", fields)
      .Add("attributes", OpAttrKeys(op));
  return (op.IsIntrinsic() ? json.Add("error", op.error) : json.Add("example", ExampleOf(op)))
      .Line();
}

std::string ListOps(bool json) {
  std::string lines;
  Table ops({"op", "example"});
  Table intrinsics({"intrinsic", "error"});
  for (const Op* op : Ops()) {
    lines += OpJson(*op);
    (op->IsIntrinsic() ? intrinsics : ops)
        .AddRow({op->name, op->IsIntrinsic() ? op->error : ExampleOf(*op)});
  }
  if (json) return lines;
  return absl::StrCat(ops.ToString(), "\n", intrinsics.ToString(),
                      "\nFor an op's fields: kdyno ops NAME\n");
}

absl::StatusOr<std::string> DescribeWorkload(std::string_view argument, bool json) {
  KDYNO_ASSIGN_OR_RETURN(const Workload workload, ReadWorkload(argument));
  KDYNO_ASSIGN_OR_RETURN(const std::string notation, NotationOf(workload));
  const double operations = workload.computation.Operations();
  std::vector<JsonObject> tensors;
  Table table({"tensor", "role", "type"});
  for (const Tensor& tensor : workload.computation.Arguments()) {
    const std::string role = tensors.size() < workload.computation.inputs.size() ? "in" : "out";
    table.AddRow({tensor.name, role, ToString(TensorType{tensor.dtype, tensor.shape})});
    tensors.emplace_back()
        .Add("name", tensor.name)
        .Add("role", role)
        .Add("dtype", InfoOf(tensor.dtype).name)
        .Add("shape", tensor.shape);
  }
  if (json) {
    return JsonObject()
        .Add("workload", workload.spelling)
        .Add("tensors", tensors)
        .Add("operations", operations)
        .Add("definition", notation)
        .Line();
  }
  return absl::StrFormat("%s takes %.0f operations\n\n%s\n%s\n", workload.spelling, operations,
                         table.ToString(), Printable(absl::StripSuffix(notation, "\n")));
}

absl::StatusOr<std::string> DescribeOp(const Op& op) {
  const std::string text =
      absl::StrCat(op.name, ": ", op.description, "\ntype: ", ToString(op.type),
                   "\nsupport level: ", op.support_level, "\n");
  if (op.IsIntrinsic()) return absl::StrCat(text, "error: ", op.error, "\n");
  Table fields({"field", "default", "meaning"});
  for (const Field& field : op.fields) {
    const bool plain = field.type == FieldType::kCount || field.type == FieldType::kNatural;
    fields.AddRow(
        {field.name, field.default_value.value_or("(required)"),
         plain ? field.description : field.description + " (" + ValidValues(field) + ")"});
  }
  KDYNO_ASSIGN_OR_RETURN(const std::string example, DescribeWorkload(ExampleOf(op), false));
  return absl::StrCat(text, "\n", fields.ToString(), "\nFor example, ", example);
}

absl::StatusOr<std::string> Describe(std::string_view name, bool json) {
  const Op* op = FindOp(absl::AsciiStrToLower(name));
  if (op == nullptr) return DescribeWorkload(name, json);
  return json ? OpJson(*op) : DescribeOp(*op);
}

}  // namespace

absl::StatusOr<ExitStatus> OpsCommand(const Options& options) {
  std::string text = options.operands.empty() ? ListOps(options.json) : "";
  for (const std::string& name : options.operands) {
    KDYNO_ASSIGN_OR_RETURN(const std::string description, Describe(name, options.json));
    absl::StrAppend(&text, text.empty() || options.json ? "" : "\n", description);
  }
  Print(text);
  return ExitStatus::kSuccess;
}

}  // namespace kdyno
