#include "core/op/notation/parameters.h"

#include <algorithm>
#include <string>
#include <utility>

#include "core/base/status_macros.h"

namespace kdyno::notation {
namespace {

using Kind = Syntax::Kind;

constexpr size_t kMaxDeclarations = 256;

template <typename Declaration>
bool Declares(const std::vector<Declaration>& declarations, std::string_view name) {
  return std::ranges::count(declarations, name, &Declaration::name) > 0;
}

absl::Status DeclareInputs(Definition& definition, const Source& source) {
  for (const StageSyntax& stage : definition.stages) {
    Walk(stage.value, [&](const Syntax& node) {
      if (node.kind == Kind::kRead && definition.inputs.size() <= kMaxDeclarations &&
          !Declares(definition.stages, node.text) && !Declares(definition.inputs, node.text)) {
        definition.inputs.push_back({.name = node.text, .shape = node.operands});
      }
    });
  }
  for (const InputSyntax& input : definition.inputs) {
    if (std::ranges::count(input.shape, Kind::kName, &Syntax::kind) == std::ssize(input.shape))
      continue;
    return source.Error(input.name, "the shape of ", input.name,
                        " is not plain from this read: declare the inputs, as in input ",
                        input.name, ": f32[n]");
  }
  return absl::OkStatus();
}

bool IsAnExtent(std::string_view name, const Definition& definition) {
  return std::ranges::any_of(definition.inputs, [&](const InputSyntax& input) {
    return std::ranges::any_of(input.shape, [&](const Syntax& extent) {
      return extent.kind == Kind::kName && extent.text == name;
    });
  });
}

std::vector<std::string> DtypeNames() {
  std::vector<std::string> names;
  for (int i = 0; i <= static_cast<int>(Dtype::kF64); ++i) {
    names.emplace_back(InfoOf(static_cast<Dtype>(i)).name);
  }
  return names;
}

// Its default gives a parameter its type.
absl::Status SetDefault(Field& field, const Syntax& value, const std::vector<Field>& earlier,
                        const Source& source) {
  field.default_value = value.text;
  if (value.kind == Kind::kName) {
    if (const auto copied = std::ranges::find(earlier, value.text, &Field::name);
        copied != earlier.end()) {
      field.type = copied->type;
      field.choices = copied->choices;
      return absl::OkStatus();
    }
    field.type = FieldType::kDtype;
    field.choices = DtypeNames();
  } else if (value.kind == Kind::kReal) {
    field.type = FieldType::kReal;
  } else if (value.kind == Kind::kNegate && value.operands[0].kind == Kind::kReal) {
    field.type = FieldType::kReal;
    field.default_value = absl::StrCat("-", value.operands[0].text);
  }
  const bool plain = value.operands.empty() || field.type == FieldType::kReal;
  if (!plain || (value.kind != Kind::kInteger && field.type != FieldType::kReal &&
                 !ParseDtype(value.text).ok())) {
    return source.Error(value.text, "a default is a non-negative integer, a real number, a dtype ",
                        "or an earlier parameter: use 'let' for a formula");
  }
  const std::string assignment = field.name + "=" + *field.default_value;
  return source.At(value.text, FieldValues::Parse({&field, 1}, assignment).status());
}

}  // namespace

absl::Status DeclareImplicitly(Definition& definition, const Source& source) {
  if (definition.inputs.empty()) KDYNO_RETURN_IF_ERROR(DeclareInputs(definition, source));
  const auto too_many = [&] {
    return definition.parameters.size() + definition.lets.size() + definition.inputs.size() >
           kMaxDeclarations;
  };
  std::vector<Binding> declared = std::exchange(definition.parameters, {});
  for (const InputSyntax& input : definition.inputs) {
    for (const Syntax& extent : input.shape) {
      Walk(extent, [&](const Syntax& node) {
        if (node.kind == Kind::kName && !too_many() && !Declares(declared, node.text) &&
            !Declares(definition.lets, node.text) && !Declares(definition.parameters, node.text)) {
          definition.parameters.push_back({node.text});
        }
      });
    }
  }
  definition.parameters.insert(definition.parameters.end(), declared.begin(), declared.end());
  if (!too_many()) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(source.name, ": a definition has at most ",
                                                 kMaxDeclarations, " inputs and constants"));
}

absl::StatusOr<std::vector<Field>> FieldsOf(const Definition& definition, const Source& source) {
  std::vector<Field> fields;
  for (const auto& [name, value] : definition.parameters) {
    if (Declares(fields, name)) return source.Error(name, "'", name, "' is already defined");
    Field field{.name = std::string(name),
                .type = IsAnExtent(name, definition) ? FieldType::kCount : FieldType::kNatural};
    if (value) KDYNO_RETURN_IF_ERROR(SetDefault(field, *value, fields, source));
    fields.push_back(std::move(field));
  }
  return fields;
}

}  // namespace kdyno::notation
