#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/substitute.h"
#include "core/base/status_macros.h"
#include "core/op/library/common.h"

namespace kdyno::library {
namespace {

struct Function {
  std::string_view name;
  std::string_view formula;  // Of $0 and $1. Empty for an activation.
  bool takes_integers;
};

constexpr std::array<Function, 17> kFunctions = {{
    {"add", "$0 + $1", true},
    {"sub", "$0 - $1", true},
    {"mul", "$0 * $1", true},
    {"div", "$0 / $1", false},
    {"max", "max($0, $1)", true},
    {"min", "min($0, $1)", true},
    {"neg", "-$0", true},
    {"abs", "abs($0)", true},
    {"exp", "exp($0)", false},
    {"log", "log($0)", false},
    {"sqrt", "sqrt($0)", false},
    {"tanh", "tanh($0)", false},
    {"erf", "erf($0)", false},
    {"relu", "", true},
    {"gelu", "", false},
    {"sigmoid", "", false},
    {"silu", "", false},
}};

// The read of a tensor that is stretched to `whole`.
std::string Broadcast(std::string_view name, const std::vector<int64_t>& shape,
                      const std::vector<int64_t>& whole) {
  const size_t skipped = whole.size() - shape.size();
  std::vector<std::string> subscripts = IndexNames(whole.size());
  for (size_t i = 0; i < shape.size(); ++i) {
    if (shape[i] != whole[skipped + i]) subscripts[skipped + i] = "0";
  }
  return Indexed(name, std::span(subscripts).subspan(skipped));
}

absl::StatusOr<std::string> DefineElementwise(const FieldValues& fields) {
  const Function& function = *std::ranges::find(kFunctions, fields.Choice("op"), &Function::name);
  const Dtype dtype = fields.DtypeOf("dtype");
  if (!IsFloat(dtype) && !function.takes_integers) {
    return Refuse("dtype must be a float with op=", function.name);
  }
  const std::vector<int64_t>& shape = fields.List("shape");
  const std::vector<int64_t>& shape_b = fields.List("shape_b");
  const bool binary = function.formula.find("$1") != std::string_view::npos;
  if (!binary && shape_b != shape)
    return Refuse("op=", function.name, " has no b: leave out shape_b");
  const absl::StatusOr<std::vector<int64_t>> whole = BroadcastShapes(shape, shape_b);
  if (!whole.ok()) return WithContext(whole.status(), "shape_b");

  const std::string a = Broadcast("a", shape, *whole);
  std::string value = function.formula.empty()
                          ? Activation(function.name, a)
                          : absl::Substitute(function.formula, a, Broadcast("b", shape_b, *whole));
  if (!IsFloat(dtype)) value = absl::StrCat(InfoOf(dtype).name, "(", value, ")");
  return absl::StrCat(Input("a", dtype, shape), binary ? Input("b", dtype, shape_b) : "",
                      Indexed("y", IndexNames(whole->size())), " = ", value, "\n");
}

Field FunctionField() {
  Field field{.name = "op",
              .type = FieldType::kChoice,
              .description = "the first six take a and b, the others only a"};
  for (const Function& function : kFunctions) field.choices.emplace_back(function.name);
  return field;
}

const OpRegistrar kElementwise(WithType(
    "Elementwise", {"a", "b"}, "y",
    {.name = "elementwise",
     .description = "A function of each element of a, or of a and b broadcast as in NumPy.",
     .support_level = 1,
     .fields = {FunctionField(),
                {.name = "shape", .type = FieldType::kShape, .description = "of a"},
                {"shape_b", FieldType::kShape, "of b", "shape", {}},
                AnyDtype("of every tensor; integers wrap around")},
     .define = DefineElementwise,
     .example = "op=add,shape=1024x1024,shape_b=1024"}));

}  // namespace
}  // namespace kdyno::library
