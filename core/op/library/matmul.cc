#include <string>
#include <utility>
#include <vector>

#include "core/base/status_macros.h"
#include "core/op/library/common.h"

namespace kdyno::library {
namespace {

absl::StatusOr<std::string> DefineMatmul(const FieldValues& fields) {
  const int64_t batch = fields.Integer("batch");
  std::string inputs;
  // Declares a factor, and returns its read.
  const auto factor = [&](const std::string& name, std::vector<int64_t> shape,
                          std::vector<std::string> subscripts) {
    if (fields.Bool("transpose_" + name)) {
      std::swap(shape[0], shape[1]);
      std::swap(subscripts[0], subscripts[1]);
    }
    if (batch > 1) {
      shape.insert(shape.begin(), batch);
      subscripts.insert(subscripts.begin(), "batch");
    }
    inputs += Input(name, fields.DtypeOf("dtype"), shape);
    return Indexed(name, subscripts);
  };
  const std::string a = factor("a", {fields.Integer("m"), fields.Integer("k")}, {"i", "k"});
  const std::string b = factor("b", {fields.Integer("k"), fields.Integer("n")}, {"k", "j"});
  std::vector<std::string> indices = {"i", "j"};
  if (batch > 1) indices.insert(indices.begin(), "batch");
  KDYNO_ASSIGN_OR_RETURN(const std::string stages,
                         SumOfProducts(fields, "c", indices, fields.Integer("n"), a + " * " + b));
  return inputs + stages;
}

const OpRegistrar kMatmul(
    WithType("Matmul", {"a", "b", "scale", "bias"}, "c",
             {.name = "matmul",
              .description = "Matrix product: a[m, k] times b[k, n] gives c[m, n].",
              .support_level = 1,
              .fields = WithProductFields({
                  Size("m", "rows of c"),
                  Size("n", "columns of c"),
                  Size("k", "terms in each sum"),
                  Size("batch", "above 1, a first axis of a, b and c", "1"),
                  Flag("transpose_a", "a is stored as [k, m]"),
                  Flag("transpose_b", "b is stored as [n, k]"),
              }),
              .define = DefineMatmul,
              .example = "m=512,n=512,k=512"}));

}  // namespace
}  // namespace kdyno::library
