#include <string>
#include <vector>

#include "absl/strings/substitute.h"
#include "core/op/library/common.h"

namespace kdyno::library {
namespace {

std::string Rows(const FieldValues& fields) {
  return Input("x", fields.DtypeOf("dtype"), {fields.Integer("m"), fields.Integer("n")});
}

absl::StatusOr<std::string> DefineSoftmax(const FieldValues& fields) {
  return Rows(fields) +
         "x_max[i] max= x[i, j]\n"
         "x_exp[i, j] = exp(x[i, j] - x_max[i])\n"
         "total[i] += x_exp[i, j]\n"
         "y[i, j] = x_exp[i, j] / total[i]\n";
}

// In `stages`, $0 stands for n and $1 for eps.
absl::StatusOr<std::string> DefineNorm(const FieldValues& fields,
                                       const std::vector<std::string_view>& weights,
                                       std::string_view stages) {
  if (fields.Real("eps") < 0) return Refuse("eps must be at least 0, not ", fields.Text("eps"));
  std::string text = Rows(fields);
  for (const std::string_view name : weights) {
    text += Input(name, fields.DtypeOf("dtype"), {fields.Integer("n")});
  }
  return text + absl::Substitute(stages, fields.Integer("n"), fields.Text("eps"));
}

// The variance is taken about the mean, since the mean of squares less its square cancels.
absl::StatusOr<std::string> DefineLayerNorm(const FieldValues& fields) {
  return DefineNorm(fields, {"gamma", "beta"},
                    "total[i] += x[i, j]\n"
                    "mean[i] = total[i] / $0\n"
                    "squares[i] += (x[i, j] - mean[i]) * (x[i, j] - mean[i])\n"
                    "scale[i] = 1 / sqrt(squares[i] / $0 + $1)\n"
                    "y[i, j] = (x[i, j] - mean[i]) * scale[i] * gamma[j] + beta[j]\n");
}

absl::StatusOr<std::string> DefineRmsNorm(const FieldValues& fields) {
  return DefineNorm(fields, {"gamma"},
                    "squares[i] += x[i, j] * x[i, j]\n"
                    "scale[i] = 1 / sqrt(squares[i] / $0 + $1)\n"
                    "y[i, j] = x[i, j] * scale[i] * gamma[j]\n");
}

std::vector<Field> NormFields() {
  return {Size("m", "rows"),
          Size("n", "elements in a row"),
          {"eps", FieldType::kReal, "added under the square root", "1e-5", {}},
          FloatDtype()};
}

const OpRegistrar kSoftmax(WithType("Softmax", {"x"}, "y",
                                    {.name = "softmax",
                                     .description = "Softmax of each row of x[m, n].",
                                     .num_inputs = 1,
                                     .support_level = 1,
                                     .fields = {Size("m", "rows"), Size("n", "elements in a row"),
                                                FloatDtype()},
                                     .define = DefineSoftmax,
                                     .example = "m=512,n=512"}));

const OpRegistrar kLayerNorm(WithType(
    "LayerNorm", {"x", "gamma", "beta"}, "y",
    {.name = "layer_norm",
     .description =
         "Each row of x[m, n] brought to mean 0 and variance 1, times gamma[n], plus beta[n].",
     .num_inputs = 3,
     .support_level = 3,
     .fields = NormFields(),
     .define = DefineLayerNorm,
     .example = "m=128,n=768"}));

const OpRegistrar kRmsNorm(
    WithType("RmsNorm", {"x", "gamma"}, "y",
             {.name = "rms_norm",
              .description = "Each row of x[m, n] over its root mean square, times gamma[n].",
              .num_inputs = 2,
              .support_level = 3,
              .fields = NormFields(),
              .define = DefineRmsNorm,
              .example = "m=128,n=4096"}));

}  // namespace
}  // namespace kdyno::library
