#include "core/op/library/common.h"

#include <utility>

#include "absl/strings/str_join.h"
#include "absl/strings/substitute.h"
#include "core/base/status_macros.h"
#include "core/op/notation/notation.h"

namespace kdyno::library {

Op WithType(std::string relation, std::vector<std::string> inputs, std::string result, Op op) {
  auto solve = [name = op.name, define = op.define](
                   std::span<const TensorType> given,
                   const FieldValues& fields) -> absl::StatusOr<TensorType> {
    if (fields.spelling().empty()) return Refuse("its type depends on its fields: give them");
    KDYNO_ASSIGN_OR_RETURN(const std::string notation, define(fields));
    KDYNO_ASSIGN_OR_RETURN(const Instance instance, Instantiate(name, notation));
    const std::vector<Tensor> tensors = instance.computation.Arguments();
    if (given.size() != tensors.size() - 1) {
      return Refuse("these fields take ", tensors.size() - 1, " inputs, not ", given.size());
    }
    for (size_t i = 0; i < given.size(); ++i) {
      const TensorType wanted{tensors[i].dtype, tensors[i].shape};
      if (given[i] == wanted) continue;
      return Refuse(tensors[i].name, " must be ", ToString(wanted), ", not ", ToString(given[i]));
    }
    return TensorType{tensors.back().dtype, tensors.back().shape};
  };
  op.type = {inputs, {{std::move(relation), inputs, std::move(result), std::move(solve)}}};
  return op;
}

Field Size(std::string name, std::string description) {
  return {
      .name = std::move(name), .type = FieldType::kCount, .description = std::move(description)};
}

Field Size(std::string name, std::string description, std::string default_value) {
  return {std::move(name), FieldType::kCount, std::move(description), std::move(default_value), {}};
}

Field Flag(std::string name, std::string description) {
  return {std::move(name), FieldType::kBool, std::move(description), "false", {}};
}

Field FloatDtype() {
  return {"dtype", FieldType::kDtype, "of every tensor", "f32", {"f32", "f64", "f16", "bf16"}};
}

Field AnyDtype(std::string description) {
  return {"dtype",
          FieldType::kDtype,
          std::move(description),
          "f32",
          {"f32", "f64", "f16", "bf16", "i8", "i16"}};
}

std::string Indexed(std::string_view name, std::span<const std::string> parts) {
  return absl::StrCat(name, "[", absl::StrJoin(parts, ", "), "]");
}

std::string Input(std::string_view name, Dtype dtype, const std::vector<int64_t>& shape) {
  return absl::StrCat("input ", name, ": ", ToString(TensorType{dtype, shape}), "\n");
}

std::vector<std::string> IndexNames(size_t rank) {
  std::vector<std::string> names;
  names.reserve(rank);
  for (size_t i = 0; i < rank; ++i) names.emplace_back(1, static_cast<char>('i' + i));
  return names;
}

std::string Activation(std::string_view name, std::string_view x) {
  if (name == "relu") return absl::Substitute("max($0, 0)", x);
  if (name == "gelu") return absl::Substitute("0.5 * $0 * (1 + erf($0 * sqrt(0.5)))", x);
  return absl::Substitute("$1 / (1 + exp(-$0))", x, name == "silu" ? x : "1");
}

std::vector<Field> WithProductFields(std::vector<Field> fields) {
  fields.push_back(
      AnyDtype("of the two factors; i8 and i16 give i32, and f16 and bf16 sum in f32"));
  fields.push_back(Flag("scale", "multiply by the input scale, along the result's last axis"));
  fields.push_back(Flag("bias", "then add the input bias, along the result's last axis"));
  fields.push_back({"activation",
                    FieldType::kChoice,
                    "applied last; gelu is by erf",
                    "none",
                    {"none", "relu", "gelu", "sigmoid", "silu"}});
  return fields;
}

absl::StatusOr<std::string> SumOfProducts(const FieldValues& fields, std::string_view result,
                                          std::span<const std::string> indices, int64_t channels,
                                          std::string_view products) {
  const Dtype dtype = IsFloat(fields.DtypeOf("dtype")) ? fields.DtypeOf("dtype") : Dtype::kI32;
  const std::string& activation = fields.Choice("activation");
  const bool activates = activation != "none";
  if (!IsFloat(dtype) && activates && activation != "relu") {
    return Refuse("activation must be none or relu with dtype=", fields.Text("dtype"));
  }
  // An index may come with its extent, as in "oh < 56".
  std::vector<std::string> names;
  for (const std::string& index : indices) names.push_back(index.substr(0, index.find(' ')));

  std::string inputs;
  std::string affine;
  for (const auto& [name, sign] : {std::pair("scale", " * "), {"bias", " + "}}) {
    if (!fields.Bool(name)) continue;
    inputs += Input(name, dtype, {channels});
    absl::StrAppend(&affine, sign, name, "[", names.back(), "]");
  }
  std::string_view last = affine.empty() && !activates ? result : "product";
  std::string text = absl::StrCat(inputs, Indexed(last, indices), " += ", products, "\n");
  if (!affine.empty()) {
    const std::string product = Indexed(last, names);
    last = activates ? "affine" : result;
    absl::StrAppend(&text, Indexed(last, names), " = ", product, affine, "\n");
  }
  if (activates) {
    absl::StrAppend(&text, Indexed(result, names), " = ",
                    Activation(activation, Indexed(last, names)), "\n");
  }
  return text;
}

}  // namespace kdyno::library
