#include "core/op/notation/expression.h"

#include <cmath>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "core/base/near_miss.h"
#include "core/base/status_macros.h"
#include "core/op/notation/indices.h"
#include "core/op/notation/read.h"

namespace kdyno::notation {
namespace {

using Kind = Syntax::Kind;
using Side = absl::FunctionRef<absl::StatusOr<Value>()>;

Value Bool(bool value) { return {Constant(Dtype::kBool, value), Dtype::kBool}; }

Value OfIndex(const Index& index) {
  return index.AsConstant() ? Number(index.constant())
                            : Value{Expr(Dtype::kI64, Expr::IndexValue{index})};
}

class Builder {
 public:
  explicit Builder(Scope& scope) : scope_(scope) {}

  absl::StatusOr<Value> Build(const Syntax& syntax) {
    KDYNO_RETURN_IF_ERROR(Spend(syntax, 1));
    switch (syntax.kind) {
      case Kind::kInteger:
        return BuildIndex(syntax);
      case Kind::kReal:
        if (double x; absl::SimpleAtod(syntax.text, &x) && std::isfinite(x)) return Number(x);
        return scope_.source.Error(syntax.text, "this number is too large: infinity is 'inf'");
      case Kind::kName:
        return BuildName(syntax);
      case Kind::kRead:
        return ReadOf(syntax, facts_, scope_);
      case Kind::kCall:
        return BuildCall(syntax);
      case Kind::kNegate:
        return BuildNegation(syntax);
      case Kind::kArithmetic:
        return BuildArithmetic(syntax);
      case Kind::kCompare:
      case Kind::kNot:
      case Kind::kAnd:
      case Kind::kOr:
        return BuildCondition(syntax);
      case Kind::kConditional:
        return Choose(
            syntax.operands[0], [&] { return Build(syntax.operands[1]); },
            [&] { return Build(syntax.operands[2]); });
    }
    return absl::InternalError("unknown syntax");
  }

 private:
  absl::Status Spend(const Syntax& syntax, int64_t nodes) {
    scope_.nodes_left -= nodes;
    if (scope_.nodes_left >= 0) return absl::OkStatus();
    return scope_.source.Error(syntax.text, "the definition grows too large here");
  }

  template <typename T>
  absl::StatusOr<T> At(const Syntax& syntax, absl::StatusOr<T> result) const {
    if (result.ok()) return result;
    return scope_.source.At(syntax.text, result.status());
  }

  // Outside a subscript, as in `x[i, n] / n`, the name could mean either.
  absl::Status CheckNoIndexHidesASize(const Syntax& syntax) const {
    if (syntax.kind == Kind::kName && scope_.indices.contains(syntax.text) &&
        scope_.symbols.contains(syntax.text)) {
      return scope_.source.Error(syntax.text, "'", syntax.text,
                                 "' is both a size and an index here: rename the index");
    }
    for (const Syntax& operand : syntax.operands) {
      KDYNO_RETURN_IF_ERROR(CheckNoIndexHidesASize(operand));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Value> BuildIndex(const Syntax& syntax) const {
    KDYNO_RETURN_IF_ERROR(CheckNoIndexHidesASize(syntax));
    KDYNO_ASSIGN_OR_RETURN(const Index index, IndexOf(syntax, scope_));
    return OfIndex(index);
  }

  absl::StatusOr<Value> BuildName(const Syntax& syntax) {
    if (IsIndex(syntax, scope_)) return BuildIndex(syntax);
    if (const auto* real = scope_.Find<double>(syntax.text)) return Number(*real);
    if (scope_.Find<KnownTensor>(syntax.text)) return ReadOf(syntax, facts_, scope_);
    return scope_.Misused(syntax.text, "a value");
  }

  absl::StatusOr<Value> BuildCall(const Syntax& syntax) {
    std::vector<Value> arguments;
    // With a tensor named Exp, `Exp(i)` is more likely a read that lacks its brackets.
    const Op* op = scope_.Find<KnownTensor>(syntax.text)
                       ? FindOp(syntax.text)
                       : FindOp(absl::AsciiStrToLower(syntax.text));
    const absl::StatusOr<Dtype> dtype = DtypeNamed(syntax.text, scope_);
    if (!dtype.ok() && !(op && op->IsIntrinsic())) return UnknownFunction(syntax.text);
    for (const Syntax& operand : syntax.operands) {
      KDYNO_ASSIGN_OR_RETURN(Value argument, Build(operand));
      arguments.push_back(std::move(argument));
    }
    if (!dtype.ok()) return At(syntax, CallIntrinsic(*op, arguments));
    if (arguments.size() != 1) return scope_.source.Error(syntax.text, "a cast takes one value");
    return Value{Convert(arguments[0], *dtype), *dtype};
  }

  absl::Status UnknownFunction(std::string_view name) const {
    if (scope_.Find<KnownTensor>(name)) {
      return scope_.source.Error(name, "read a tensor with brackets, as in ", name, "[i]");
    }
    std::vector<std::string> names;
    for (const Op* op : Ops()) {
      if (op->IsIntrinsic()) names.push_back(op->name);
    }
    const std::string all = "there are " + absl::StrJoin(names, ", ") + ", and casts such as f32";
    return scope_.source.Error(name, "unknown function '", name, "': ", Suggest(name, names, all));
  }

  // A product keeps the sign of a zero, which 0 - x would not.
  absl::StatusOr<Value> BuildNegation(const Syntax& syntax) {
    KDYNO_ASSIGN_OR_RETURN(const Value value, Build(syntax.operands[0]));
    return At(syntax, IsFloat(DtypeOf(value)) ? Arithmetic("*", value, Number(-1.0))
                                              : Arithmetic("-", Number(int64_t{0}), value));
  }

  absl::StatusOr<Value> BuildArithmetic(const Syntax& syntax) {
    if (syntax.text == "%") {
      if (IsIndex(syntax, scope_)) return BuildIndex(syntax);
      return scope_.source.Error(syntax.text, "'%' takes only indices and sizes");
    }
    KDYNO_ASSIGN_OR_RETURN(const Value a, Build(syntax.operands[0]));
    KDYNO_ASSIGN_OR_RETURN(const Value b, Build(syntax.operands[1]));
    return At(syntax, Arithmetic(syntax.text, a, b));
  }

  absl::StatusOr<Value> BuildBool(const Syntax& syntax) {
    KDYNO_ASSIGN_OR_RETURN(Value value, Build(syntax));
    if (value.dtype == Dtype::kBool) return value;
    return scope_.source.Error(syntax.text, "expected a condition, such as a comparison");
  }

  absl::StatusOr<Value> BuildCondition(const Syntax& syntax) {
    const auto yes = [] { return Bool(true); };
    const auto no = [] { return Bool(false); };
    if (IsIndexCondition(syntax, scope_)) return Choose(syntax, yes, no);
    const Syntax& left = syntax.operands[0];
    if (syntax.kind == Kind::kCompare) {
      KDYNO_ASSIGN_OR_RETURN(const Value a, Build(left));
      KDYNO_ASSIGN_OR_RETURN(const Value b, Build(syntax.operands[1]));
      return At(syntax, Compare(syntax.text, a, b));
    }
    const auto right = [&] { return BuildBool(syntax.operands[1]); };
    if (IsIndexCondition(left, scope_)) {
      return syntax.kind == Kind::kAnd ? Choose(left, right, no) : Choose(left, yes, right);
    }
    KDYNO_ASSIGN_OR_RETURN(const Value a, BuildBool(left));
    if (syntax.kind == Kind::kNot) return Value{Not(a.expr), Dtype::kBool};
    KDYNO_ASSIGN_OR_RETURN(const Value b, right());
    const Primitive primitive = syntax.kind == Kind::kAnd ? Primitive::kAnd : Primitive::kOr;
    return Value{Apply(primitive, {a.expr, b.expr}), Dtype::kBool};
  }

  absl::StatusOr<Value> Choose(const Syntax& condition, Side yes, Side no) {
    if (IsIndexCondition(condition, scope_)) return ChooseByIndex(condition, yes, no);
    // In `i < n && x[i] > 0 ? x[i] : 0`, the first part guards both reads.
    if (condition.kind == Kind::kAnd && StartsWithIndexCondition(condition)) {
      const auto rest = [&] { return Choose(condition.operands[1], yes, no); };
      return Choose(condition.operands[0], rest, no);
    }
    KDYNO_ASSIGN_OR_RETURN(const Value test, BuildBool(condition));
    KDYNO_ASSIGN_OR_RETURN(const Value a, yes());
    KDYNO_ASSIGN_OR_RETURN(const Value b, no());
    KDYNO_ASSIGN_OR_RETURN(const auto sides, At(condition, Unify(a, b)));
    return Value{Apply(Primitive::kSelect, {test.expr, sides.first.expr, sides.second.expr}),
                 sides.first.dtype};
  }

  bool StartsWithIndexCondition(const Syntax& syntax) const {
    return syntax.kind == Kind::kAnd ? StartsWithIndexCondition(syntax.operands[0])
                                     : IsIndexCondition(syntax, scope_);
  }

  absl::StatusOr<Value> ChooseByIndex(const Syntax& condition, Side yes, Side no) {
    KDYNO_RETURN_IF_ERROR(Spend(condition, condition.nodes));
    KDYNO_RETURN_IF_ERROR(CheckNoIndexHidesASize(condition));
    KDYNO_ASSIGN_OR_RETURN(const Regions regions, RegionsOf(condition, scope_));
    // A guard is a conjunction, so each alternative takes a copy of its side.
    const bool inverted = regions.fails.size() < regions.holds.size();
    const Alternatives& guards = inverted ? regions.fails : regions.holds;
    const int64_t nodes_before = scope_.nodes_left;
    KDYNO_ASSIGN_OR_RETURN(const Value inside, Assuming(guards, inverted ? no : yes));
    if (guards.size() > 1) {
      const int64_t nodes = nodes_before - scope_.nodes_left + 1;
      KDYNO_RETURN_IF_ERROR(Spend(condition, nodes * std::ssize(guards)));
    }
    KDYNO_ASSIGN_OR_RETURN(const Value outside,
                           inverted ? Assuming(regions.holds, yes) : Assuming(regions.fails, no));
    KDYNO_ASSIGN_OR_RETURN(const auto sides, At(condition, Unify(inside, outside)));
    Value chosen = sides.second;
    for (const Conditions& guard : guards)
      chosen.expr = Guard(guard, sides.first.expr, chosen.expr);
    return chosen;
  }

  absl::StatusOr<Value> Assuming(const Alternatives& fact, Side build) {
    facts_.push_back(fact);
    absl::StatusOr<Value> value = build();
    facts_.pop_back();
    return value;
  }

  Scope& scope_;
  std::vector<Alternatives> facts_;  // What the guards around the current node ensure.
};

}  // namespace

absl::StatusOr<Value> ValueOf(const Syntax& syntax, Scope& scope) {
  return Builder(scope).Build(syntax);
}

absl::StatusOr<Dtype> DtypeNamed(std::string_view name, const Scope& scope) {
  if (const auto* dtype = scope.Find<Dtype>(name)) return *dtype;
  return ParseDtype(name);
}

}  // namespace kdyno::notation
