#include "core/op/notation/read.h"

#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"
#include "core/base/status_macros.h"
#include "core/op/notation/indices.h"

namespace kdyno::notation {
namespace {

// Guarded subscripts may be far out of bounds, and are still multiplied by their strides.
constexpr double kMaxOffset = 0x1p56;

// "at i = 7, r = 1 it is x[8], but x has the shape [8]".
std::string DescribeWitness(const Expr::Read& read, const KnownTensor& tensor,
                            const Solution& witness, const Scope& scope) {
  Substitution values;
  std::vector<std::string> shown;
  for (const auto& [name, var] : scope.indices) {
    const auto found = witness.values.find(var.name);
    const int64_t value = found == witness.values.end() ? 0 : found->second;
    values[var.name] = value;
    shown.push_back(absl::StrCat(name, " = ", value));
  }
  const auto append = [](std::string* text, const Dimension& dimension) {
    absl::StrAppend(text, dimension.extent);
  };
  return absl::StrCat(shown.empty() ? "" : "at " + absl::StrJoin(shown, ", ") + " ", "it is ",
                      ToString(Substitute(read, values)), ", but ", read.tensor, " has the shape [",
                      absl::StrJoin(tensor.dimensions, ", ", append), "]");
}

}  // namespace

absl::StatusOr<const KnownTensor*> TensorOf(const Syntax& read, const Scope& scope) {
  const auto* tensor = scope.Find<KnownTensor>(read.text);
  if (tensor == nullptr) return scope.Misused(read.text, "a tensor");
  const size_t rank = tensor->dimensions.size();
  if (read.operands.size() == rank) return tensor;
  return scope.source.Error(read.text, read.text, " takes ", rank,
                            rank == 1 ? " subscript" : " subscripts", ", not ",
                            read.operands.size());
}

absl::StatusOr<Value> ReadOf(const Syntax& syntax, std::span<const Alternatives> facts,
                             Scope& scope) {
  KDYNO_ASSIGN_OR_RETURN(const KnownTensor* tensor, TensorOf(syntax, scope));
  scope.nodes_left -= syntax.nodes - 1;
  Expr::Read read{.tensor = std::string(syntax.text)};
  for (const Syntax& operand : syntax.operands) {
    KDYNO_ASSIGN_OR_RETURN(Index subscript, IndexOf(operand, scope));
    read.subscripts.push_back(std::move(subscript));
  }
  double offset = 0;
  for (size_t i = 0; i < read.subscripts.size(); ++i) {
    const Index& subscript = read.subscripts[i];
    const int64_t extent = tensor->dimensions[i].extent;
    for (const Index& excess : {-subscript - 1, subscript - extent}) {
      const Solution solution = Solve(excess, facts, scope.proof_budget);
      if (solution.kind == Solution::Kind::kFound) {
        return scope.source.Error(syntax.text, "this read is out of bounds: ",
                                  DescribeWitness(read, *tensor, solution, scope));
      }
      if (solution.kind == Solution::Kind::kUnknown) {
        return scope.source.Error(syntax.text,
                                  "this read may be out of bounds: guard it with 0 <= ",
                                  subscript.ToString(), " < ", extent);
      }
    }
    offset = offset * static_cast<double>(extent) + MagnitudeOf(subscript);
  }
  if (offset > kMaxOffset) return scope.source.Error(syntax.text, "these subscripts are too large");
  return Value{Expr(tensor->stored, std::move(read)), tensor->dtype};
}

}  // namespace kdyno::notation
