// A definition as it is written. Every string_view is a part of its source.
#ifndef KDYNO_CORE_OP_NOTATION_SYNTAX_H_
#define KDYNO_CORE_OP_NOTATION_SYNTAX_H_

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/op/computation.h"
#include "core/op/notation/source.h"

namespace kdyno::notation {

struct Syntax {
  enum class Kind : uint8_t {
    kInteger,
    kReal,
    kName,
    kRead,  // text[operands]
    kCall,  // text(operands)
    kNegate,
    kArithmetic,
    kCompare,
    kNot,
    kAnd,
    kOr,
    kConditional,
  };

  Kind kind;
  std::string_view text;  // The number, the name or the operator.
  std::vector<Syntax> operands = {};
  // The parser bounds both, so a pass may recurse.
  int nodes = 1;
  int depth = 1;
};

// `name = value` of a parameter or a let, or `name < value` of an index.
struct Binding {
  std::string_view name;
  std::optional<Syntax> value = std::nullopt;
};

struct InputSyntax {
  std::string_view name;
  std::string_view dtype;  // Empty for an input that is not declared.
  std::vector<Syntax> shape;
};

struct StageSyntax {
  std::string_view name;
  std::vector<Binding> axes;
  std::optional<Reducer> reducer;
  Syntax value;
  std::vector<Binding> reduction_axes;  // Those listed after `for`.
};

struct Definition {
  std::vector<Binding> parameters;
  std::vector<Binding> lets;
  std::vector<InputSyntax> inputs;
  std::vector<StageSyntax> stages;
  std::vector<std::string_view> outputs;
};

absl::StatusOr<Definition> Parse(const Source& source);

// Calls `visit` on each node, parents first.
template <typename Visit>
void Walk(const Syntax& syntax, const Visit& visit) {
  visit(syntax);
  for (const Syntax& operand : syntax.operands) Walk(operand, visit);
}

}  // namespace kdyno::notation

#endif  // KDYNO_CORE_OP_NOTATION_SYNTAX_H_
