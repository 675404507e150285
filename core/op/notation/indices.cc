#include "core/op/notation/indices.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "core/base/status_macros.h"
#include "core/op/field.h"

namespace kdyno::notation {
namespace {

using Kind = Syntax::Kind;

constexpr double kMaxMagnitude = 0x1p40;
constexpr size_t kMaxAlternatives = 32;
constexpr size_t kMaxConditions = 32;

bool IsIndexOperator(const Syntax& syntax) {
  if (syntax.kind == Kind::kCall) {
    return (absl::EqualsIgnoreCase(syntax.text, "min") ||
            absl::EqualsIgnoreCase(syntax.text, "max")) &&
           syntax.operands.size() == 2;
  }
  return syntax.kind == Kind::kNegate ||
         (syntax.kind == Kind::kArithmetic && syntax.text.find_first_of("+-*/%") == 0);
}

// Divisions of divisions merge, so the divisors inside count too.
bool IsSmall(const Index& index) {
  return MagnitudeOf(index) <= kMaxMagnitude &&
         std::ranges::all_of(index.terms(), [](const Index::Term& term) {
           return term.atom->kind != Index::Atom::Kind::kFloorDiv ||
                  (term.atom->right.constant() <= kMaxExtent && IsSmall(term.atom->left));
         });
}

absl::Status TooLarge(const Syntax& syntax, const Scope& scope) {
  return scope.source.Error(syntax.text, "this is too large: sizes and subscripts stay under 2^40");
}

absl::StatusOr<Index> Combine(const Syntax& syntax, const Index& a, const Index& b,
                              const Scope& scope) {
  const std::string_view sign = syntax.text;
  if (sign == "+") return a + b;
  if (sign == "-") return a - b;
  if (absl::EqualsIgnoreCase(sign, "min")) return Min(a, b);
  if (absl::EqualsIgnoreCase(sign, "max")) return Max(a, b);
  if (sign == "*") {
    if (!a.AsConstant() && !b.AsConstant()) {
      return scope.source.Error(sign, "an index may be multiplied only by a constant");
    }
    if (MagnitudeOf(a) * MagnitudeOf(b) > kMaxMagnitude) return TooLarge(syntax, scope);
    return b.AsConstant() ? a * b.constant() : b * a.constant();
  }
  if (!b.AsConstant() || b.constant() < 1 || b.constant() > kMaxExtent) {
    return scope.source.Error(sign, "a divisor must be a constant from 1 to ", kMaxExtent, ", not ",
                              b.ToString());
  }
  return sign == "/" ? FloorDiv(a, b.constant()) : Mod(a, b.constant());
}

// Without the alternatives that never hold.
Alternatives Simplified(const Alternatives& alternatives) {
  Alternatives kept;
  for (const Conditions& conditions : alternatives) {
    std::optional<Conditions> open = Simplify(conditions);
    if (open && open->empty()) return {Conditions{}};
    if (open) kept.push_back(*std::move(open));
  }
  return kept;
}

Alternatives Either(Alternatives a, const Alternatives& b) {
  a.insert(a.end(), b.begin(), b.end());
  return Simplified(a);
}

Alternatives Both(const Alternatives& a, const Alternatives& b) {
  Alternatives product;
  for (const Conditions& x : a) {
    for (const Conditions& y : b) {
      Conditions& conditions = product.emplace_back(x);
      conditions.insert(conditions.end(), y.begin(), y.end());
    }
  }
  return Simplified(product);
}

Regions Opposite(Regions regions) { return {std::move(regions.fails), std::move(regions.holds)}; }

Regions Compared(std::string_view sign, const Index& a, const Index& b) {
  if (sign == "!=") return Opposite(Compared("==", a, b));
  if (sign == "==") {
    return {Simplified({Conditions{a - b, b - a}}),
            Simplified({Conditions{a - b - 1}, Conditions{b - a - 1}})};
  }
  const Index margin = (sign[0] == '<' ? b - a : a - b) - (sign.size() == 1 ? 1 : 0);
  return {Simplified({Conditions{margin}}), Simplified({Conditions{-margin - 1}})};
}

bool IsIntricate(const Alternatives& alternatives) {
  return alternatives.size() > kMaxAlternatives ||
         std::ranges::any_of(alternatives, [](const Conditions& conditions) {
           return conditions.size() > kMaxConditions;
         });
}

}  // namespace

bool IsIndex(const Syntax& syntax, const Scope& scope) {
  if (syntax.kind == Kind::kInteger) return true;
  if (syntax.kind == Kind::kName) {
    return scope.indices.contains(syntax.text) || scope.Find<int64_t>(syntax.text);
  }
  return IsIndexOperator(syntax) &&
         std::ranges::all_of(syntax.operands, [&](const Syntax& x) { return IsIndex(x, scope); });
}

absl::StatusOr<Index> IndexOf(const Syntax& syntax, const Scope& scope) {
  if (syntax.kind == Kind::kInteger) {
    if (int64_t value; absl::SimpleAtoi(syntax.text, &value) && IsSmall(value)) return Index(value);
    return TooLarge(syntax, scope);
  }
  if (syntax.kind == Kind::kName) {
    if (const auto found = scope.indices.find(syntax.text); found != scope.indices.end()) {
      return Index(found->second);
    }
    if (const auto* size = scope.Find<int64_t>(syntax.text)) return Index(*size);
    return scope.Misused(syntax.text, "an integer");
  }
  if (syntax.kind == Kind::kRead) {
    return scope.source.Error(syntax.text, "a subscript or a size cannot depend on a tensor");
  }
  if (!IsIndexOperator(syntax)) {
    return scope.source.Error(syntax.text,
                              "a subscript or a size takes integers, + - * / %, min and max");
  }
  KDYNO_ASSIGN_OR_RETURN(const Index a, IndexOf(syntax.operands[0], scope));
  if (syntax.kind == Kind::kNegate) return -a;
  KDYNO_ASSIGN_OR_RETURN(const Index b, IndexOf(syntax.operands[1], scope));
  KDYNO_ASSIGN_OR_RETURN(Index result, Combine(syntax, a, b, scope));
  if (!IsSmall(result)) return TooLarge(syntax, scope);
  return result;
}

absl::StatusOr<Dimension> DimensionOf(const Syntax& syntax, const Scope& scope) {
  KDYNO_ASSIGN_OR_RETURN(const Index extent, IndexOf(syntax, scope));
  if (!extent.AsConstant() || extent.constant() < 1 || extent.constant() > kMaxExtent) {
    return scope.source.Error(syntax.text, "an extent must be from 1 to ", kMaxExtent,
                              ", but this is ", extent.ToString());
  }
  return Dimension{extent.constant(), syntax.kind == Kind::kName ? syntax.text : ""};
}

bool IsIndexCondition(const Syntax& syntax, const Scope& scope) {
  const bool logical =
      syntax.kind == Kind::kNot || syntax.kind == Kind::kAnd || syntax.kind == Kind::kOr;
  if (!logical && syntax.kind != Kind::kCompare) return false;
  return std::ranges::all_of(syntax.operands, [&](const Syntax& operand) {
    return logical ? IsIndexCondition(operand, scope) : IsIndex(operand, scope);
  });
}

absl::StatusOr<Regions> RegionsOf(const Syntax& syntax, const Scope& scope) {
  if (syntax.kind == Kind::kCompare) {
    KDYNO_ASSIGN_OR_RETURN(const Index a, IndexOf(syntax.operands[0], scope));
    KDYNO_ASSIGN_OR_RETURN(const Index b, IndexOf(syntax.operands[1], scope));
    return Compared(syntax.text, a, b);
  }
  KDYNO_ASSIGN_OR_RETURN(const Regions a, RegionsOf(syntax.operands[0], scope));
  if (syntax.kind == Kind::kNot) return Opposite(a);
  KDYNO_ASSIGN_OR_RETURN(const Regions b, RegionsOf(syntax.operands[1], scope));
  Regions regions = syntax.kind == Kind::kAnd
                        ? Regions{Both(a.holds, b.holds), Either(a.fails, b.fails)}
                        : Regions{Either(a.holds, b.holds), Both(a.fails, b.fails)};
  if (IsIntricate(regions.holds) || IsIntricate(regions.fails)) {
    return scope.source.Error(syntax.text, "this condition has too many cases: cut it into stages");
  }
  return regions;
}

}  // namespace kdyno::notation
