#include "core/op/notation/axes.h"

#include <algorithm>
#include <optional>

#include "core/base/status_macros.h"
#include "core/op/field.h"
#include "core/op/notation/indices.h"
#include "core/op/notation/read.h"

namespace kdyno::notation {
namespace {

using Kind = Syntax::Kind;

constexpr size_t kMaxIndices = size_t{2} * kMaxRank;

// A name in a subscript.
struct Use {
  std::string_view name;
  std::string_view tensor;
  const Dimension* dimension;  // Null unless the name is the whole subscript.
  bool conditional;
};

absl::Status CollectUses(const Syntax& syntax, bool conditional, const Scope& scope,
                         std::vector<Use>& uses) {
  if (syntax.kind != Kind::kRead) {
    for (const Syntax& operand : syntax.operands) {
      KDYNO_RETURN_IF_ERROR(
          CollectUses(operand, conditional || syntax.kind == Kind::kConditional, scope, uses));
    }
    return absl::OkStatus();
  }
  KDYNO_ASSIGN_OR_RETURN(const KnownTensor* tensor, TensorOf(syntax, scope));
  for (size_t i = 0; i < syntax.operands.size(); ++i) {
    Walk(syntax.operands[i], [&](const Syntax& node) {
      if (node.kind != Kind::kName) return;
      const bool alone = &node == &syntax.operands[i];
      uses.push_back(
          {node.text, syntax.text, alone ? &tensor->dimensions[i] : nullptr, conditional});
    });
  }
  return absl::OkStatus();
}

// The k of A[i, k] is an index even where A has the shape [m, k]: as the size, it would be out of
// bounds.
bool IsIndexUse(const Use& use, const Scope& scope) {
  return !scope.symbols.contains(use.name) || (use.dimension && use.dimension->size == use.name);
}

absl::StatusOr<Dimension> InferDimension(std::string_view name, const std::vector<Use>& uses,
                                         const Scope& scope) {
  // A read under a condition may cover just a part of the index's range.
  for (const bool conditional : {false, true}) {
    const Use* first = nullptr;
    for (const Use& use : uses) {
      if (use.name != name || !use.dimension || use.conditional != conditional) continue;
      if (first == nullptr) first = &use;
      if (use.dimension->extent == first->dimension->extent) continue;
      return scope.source.Error(use.name, name, " has the extent ", first->dimension->extent,
                                " in ", first->tensor, " but ", use.dimension->extent, " in ",
                                use.tensor, ": if that is meant, give its extent, as in ", name,
                                " < ", std::min(use.dimension->extent, first->dimension->extent));
    }
    if (first != nullptr) return *first->dimension;
  }
  if (scope.Find<int64_t>(name)) return DimensionOf({Kind::kName, name}, scope);
  return scope.source.Error(name, "no subscript is just '", name, "', so give its extent: write '",
                            name, " < EXTENT' on the left, or after 'for' if it is reduced");
}

}  // namespace

absl::StatusOr<std::vector<Axis>> AxesOf(const StageSyntax& stage, const Scope& scope) {
  std::vector<Use> uses;
  KDYNO_RETURN_IF_ERROR(CollectUses(stage.value, /*conditional=*/false, scope, uses));

  std::vector<Axis> axes;
  const auto is_known = [&](std::string_view name) {
    return std::ranges::count(axes, name, &Axis::name) > 0;
  };
  const auto add = [&](const Binding& index) -> absl::Status {
    const std::string_view name = index.name;
    if (is_known(name)) return scope.source.Error(name, "the index '", name, "' is listed twice");
    if (scope.symbols.contains(name) && !scope.Find<int64_t>(name)) {
      return scope.Misused(name, "an index");
    }
    if (axes.size() == kMaxIndices) {
      return scope.source.Error(name, "a stage has at most ", kMaxIndices, " indices");
    }
    if (!stage.reducer && axes.size() == stage.axes.size()) {
      return scope.source.Error(name, "the index '", name, "' is not on the left: add it there, ",
                                "or reduce over it with '+=', 'max=' or 'min='");
    }
    KDYNO_ASSIGN_OR_RETURN(const Dimension dimension, index.value
                                                          ? DimensionOf(*index.value, scope)
                                                          : InferDimension(name, uses, scope));
    axes.push_back({name, dimension});
    return absl::OkStatus();
  };
  for (const Binding& index : stage.axes) KDYNO_RETURN_IF_ERROR(add(index));
  for (const Binding& index : stage.reduction_axes) KDYNO_RETURN_IF_ERROR(add(index));
  for (const Use& use : uses) {
    if (!is_known(use.name) && IsIndexUse(use, scope)) KDYNO_RETURN_IF_ERROR(add({use.name}));
  }
  return axes;
}

}  // namespace kdyno::notation
