#include "core/op/notation/notation.h"

#include <algorithm>
#include <limits>
#include <ranges>
#include <set>
#include <utility>
#include <vector>

#include "core/base/status_macros.h"
#include "core/op/field.h"
#include "core/op/notation/axes.h"
#include "core/op/notation/expression.h"
#include "core/op/notation/indices.h"
#include "core/op/notation/parameters.h"
#include "core/op/notation/scope.h"
#include "core/op/notation/syntax.h"

namespace kdyno::notation {
namespace {

constexpr double kMaxElements = 0x1p40;
constexpr double kMaxIterations = 0x1p56;

absl::Status DeclareParameter(std::string_view name, FieldType type, const FieldValues& values,
                              Scope& scope) {
  if (type == FieldType::kReal) return scope.Declare(name, values.Real(name));
  if (type == FieldType::kDtype) return scope.Declare(name, values.DtypeOf(name));
  return scope.Declare(name, values.Integer(name));
}

absl::Status DeclareLet(const Binding& let, Scope& scope) {
  if (!let.value) return scope.source.Error(let.name, "give it a value: let ", let.name, " = ...");
  if (IsIndex(*let.value, scope)) {
    KDYNO_ASSIGN_OR_RETURN(const Index size, IndexOf(*let.value, scope));
    const Syntax& value = *let.value;
    if (size.constant() == 0 && value.text == "/" &&
        value.operands[0].kind == Syntax::Kind::kInteger) {
      return scope.source.Error(value.text, "integers round down here, which makes ", let.name,
                                " 0: for a fraction, write ", value.operands[0].text, ".0");
    }
    return scope.Declare(let.name, size.constant());
  }
  KDYNO_ASSIGN_OR_RETURN(const Value value, ValueOf(*let.value, scope));
  if (const std::optional<double> number = AsNumber(value)) {
    if (IsFloat(DtypeOf(value))) return scope.Declare(let.name, *number);
    if (std::abs(*number) <= kMaxElements)
      return scope.Declare(let.name, static_cast<int64_t>(*number));
  }
  return scope.source.Error(let.name, "'let' names a plain number: make this a stage");
}

absl::Status DeclareTensor(std::string_view name, KnownTensor tensor, Scope& scope) {
  double elements = 1;
  for (const Dimension& dimension : tensor.dimensions)
    elements *= static_cast<double>(dimension.extent);
  if (tensor.dimensions.size() > kMaxRank || elements > kMaxElements) {
    return scope.source.Error(name, name, " is too large: a tensor has at most ", kMaxRank,
                              " dimensions and 2^40 elements");
  }
  return scope.Declare(name, std::move(tensor));
}

absl::Status AddInput(const InputSyntax& input, Scope& scope, Computation& computation) {
  const absl::StatusOr<Dtype> dtype = DtypeNamed(input.dtype.empty() ? "f32" : input.dtype, scope);
  if (!dtype.ok()) return scope.source.At(input.dtype, dtype.status());
  KnownTensor known{.stored = *dtype, .dtype = *dtype};
  Tensor& tensor = computation.inputs.emplace_back(std::string(input.name), *dtype);
  for (const Syntax& extent : input.shape) {
    KDYNO_ASSIGN_OR_RETURN(const Dimension dimension, DimensionOf(extent, scope));
    known.dimensions.push_back(dimension);
    tensor.shape.push_back(dimension.extent);
  }
  return DeclareTensor(input.name, std::move(known), scope);
}

// Those that are listed, or else the stages that nothing reads.
absl::StatusOr<std::vector<std::string>> OutputsOf(const Definition& definition,
                                                   const Source& source) {
  std::vector<std::string> outputs;
  for (const std::string_view name : definition.outputs) {
    if (std::ranges::count(definition.stages, name, &StageSyntax::name) == 0) {
      return source.Error(name, "no stage computes '", name, "'");
    }
    if (std::ranges::count(outputs, name) > 0) return source.Error(name, name, " is listed twice");
    outputs.emplace_back(name);
  }
  std::set<std::string_view> used;
  for (const StageSyntax& stage : definition.stages) {
    Walk(stage.value, [&](const Syntax& node) {
      if (node.kind == Syntax::Kind::kRead || node.kind == Syntax::Kind::kName)
        used.insert(node.text);
    });
  }
  for (const StageSyntax& stage : definition.stages) {
    if (used.contains(stage.name) || std::ranges::count(outputs, stage.name) > 0) continue;
    if (!definition.outputs.empty()) {
      return source.Error(stage.name, stage.name, " is neither read nor an output");
    }
    outputs.emplace_back(stage.name);
  }
  return outputs;
}

// Moves a reduction to a stage of its own, which `stage` then reads.
Stage SplitOffReduction(Stage& stage, const Definition& definition) {
  Stage wide = stage;
  wide.name += stage.reducer == Reducer::kSum ? "_sum" : "_wide";
  while (std::ranges::count(definition.stages, wide.name, &StageSyntax::name) > 0 ||
         std::ranges::count(definition.inputs, wide.name, &InputSyntax::name) > 0) {
    wide.name += "_";
  }
  stage.value =
      Expr(wide.value.dtype(), Expr::Read{wide.name, {stage.axes.begin(), stage.axes.end()}});
  stage.reducer.reset();
  stage.reduction_axes.clear();
  return wide;
}

absl::Status AddStage(const StageSyntax& syntax, const Definition& definition, Scope& scope,
                      Computation& computation) {
  KDYNO_ASSIGN_OR_RETURN(const std::vector<Axis> axes, AxesOf(syntax, scope));
  KnownTensor known{};
  std::vector<Var> kept;
  std::vector<Var> reduced;
  double iterations = 1;
  for (const auto& [name, dimension] : axes) {
    const Var& var = scope.indices[name] = {std::string(name), dimension.extent};
    const bool is_kept = kept.size() < syntax.axes.size();
    (is_kept ? kept : reduced).push_back(var);
    if (is_kept) known.dimensions.push_back(dimension);
    iterations *= static_cast<double>(dimension.extent);
  }
  if (iterations > kMaxIterations) {
    return scope.source.Error(syntax.name, syntax.name, " is too large: it takes over 2^56 steps");
  }
  KDYNO_ASSIGN_OR_RETURN(const Value value, ValueOf(syntax.value, scope));
  scope.indices.clear();

  known.dtype = DtypeOf(value);
  known.stored = value.dtype ? value.expr.dtype() : known.dtype;
  if (syntax.reducer == Reducer::kSum && !IsFloat(known.dtype)) {
    known.stored = known.dtype = Widened(known.dtype);
  }
  // The extremes of other narrow integers need no more room.
  if (!reduced.empty() && (IsFloat(known.dtype) || known.dtype == Dtype::kBool)) {
    known.stored = Widened(known.dtype);
  }
  Stage stage{std::string(syntax.name), std::move(kept), Convert(value, known.stored),
              reduced.empty() ? std::nullopt : syntax.reducer, reduced};

  // Only outputs are rounded to f16 or bf16.
  if (known.stored != known.dtype &&
      (known.dtype == Dtype::kBool || std::ranges::count(computation.outputs, stage.name) > 0)) {
    if (stage.reducer) computation.stages.push_back(SplitOffReduction(stage, definition));
    stage.value = Convert({stage.value, known.stored}, known.dtype);
    known.stored = known.dtype;
  }
  computation.stages.push_back(std::move(stage));
  return DeclareTensor(syntax.name, std::move(known), scope);
}

// A condition that the parameters decide may have taken a stage's only read with it.
void RemoveUnreadStages(Computation& computation) {
  std::set<std::string> needed(computation.outputs.begin(), computation.outputs.end());
  for (const Stage& stage : std::views::reverse(computation.stages)) {
    if (!needed.contains(stage.name)) continue;
    for (const Expr::Read* read : ReadsOf(stage.value)) needed.insert(read->tensor);
  }
  std::erase_if(computation.stages,
                [&](const Stage& stage) { return !needed.contains(stage.name); });
}

absl::StatusOr<Instance> Instantiate(const Source& source, std::string_view fields_text) {
  KDYNO_ASSIGN_OR_RETURN(Definition definition, Parse(source));
  KDYNO_RETURN_IF_ERROR(DeclareImplicitly(definition, source));
  KDYNO_ASSIGN_OR_RETURN(const std::vector<Field> fields, FieldsOf(definition, source));
  const absl::StatusOr<FieldValues> values = FieldValues::Parse(fields, fields_text);
  if (!values.ok()) return WithContext(values.status(), source.name);

  Scope scope{.source = source, .symbols = {{"inf", std::numeric_limits<double>::infinity()}}};
  for (size_t i = 0; i < fields.size(); ++i) {
    KDYNO_RETURN_IF_ERROR(
        DeclareParameter(definition.parameters[i].name, fields[i].type, *values, scope));
  }
  for (const Binding& let : definition.lets) KDYNO_RETURN_IF_ERROR(DeclareLet(let, scope));

  Computation computation;
  for (const InputSyntax& input : definition.inputs) {
    KDYNO_RETURN_IF_ERROR(AddInput(input, scope, computation));
  }
  // The sizes of an input that is not declared are named after indices, which they must not hide.
  for (const InputSyntax& input : definition.inputs) {
    if (!input.dtype.empty()) continue;
    for (const Syntax& extent : input.shape) scope.symbols.erase(extent.text);
  }
  KDYNO_ASSIGN_OR_RETURN(computation.outputs, OutputsOf(definition, source));
  for (const StageSyntax& stage : definition.stages) {
    KDYNO_RETURN_IF_ERROR(AddStage(stage, definition, scope, computation));
  }
  if (computation.outputs.empty()) {
    return source.Error(definition.stages.back().name, "list the outputs, as in 'output y'");
  }
  RemoveUnreadStages(computation);
  return Instance{values->spelling(), std::move(computation)};
}

}  // namespace
}  // namespace kdyno::notation

namespace kdyno {

absl::StatusOr<Instance> Instantiate(std::string_view name, std::string_view text,
                                     std::string_view fields) {
  return notation::Instantiate(notation::Source{name, text}, fields);
}

}  // namespace kdyno
