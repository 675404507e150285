#include "core/op/expr.h"

#include <algorithm>
#include <utility>

#include "absl/functional/overload.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"

namespace kdyno {
namespace {

template <typename Visit>
void ForEachChild(const Expr& expr, Visit visit) {
  if (const auto* apply = expr.As<Expr::Apply>()) {
    std::ranges::for_each(apply->operands, visit);
  } else if (const auto* call = expr.As<Expr::Call>()) {
    std::ranges::for_each(call->arguments, visit);
  } else if (const auto* guarded = expr.As<Expr::Guarded>()) {
    visit(guarded->inside);
    visit(guarded->outside);
  }
}

// Null for a primitive that is written as a function.
const char* InfixOf(Primitive primitive) {
  switch (primitive) {
    case Primitive::kAdd:
      return " + ";
    case Primitive::kSub:
      return " - ";
    case Primitive::kMul:
      return " * ";
    case Primitive::kDiv:
      return " / ";
    case Primitive::kLess:
      return " < ";
    case Primitive::kLessEqual:
      return " <= ";
    case Primitive::kEqual:
      return " == ";
    case Primitive::kAnd:
      return " & ";
    case Primitive::kOr:
      return " | ";
    case Primitive::kXor:
      return " ^ ";
    case Primitive::kShiftLeft:
      return " << ";
    case Primitive::kShiftRight:
      return " >> ";
    default:
      return nullptr;
  }
}

std::string CallToString(std::string_view name, const std::vector<Expr>& arguments) {
  const auto append = [](std::string* text, const Expr& expr) { *text += ToString(expr); };
  return absl::StrCat(name, "(", absl::StrJoin(arguments, ", ", append), ")");
}

std::string ApplyToString(Dtype dtype, const Expr::Apply& apply) {
  const char* infix = InfixOf(apply.primitive);
  if (infix == nullptr) {
    std::string name(InfoOf(dtype).name);
    if (apply.primitive == Primitive::kBitcast) name = absl::StrCat("bitcast_", name);
    if (apply.primitive == Primitive::kSqrt) name = "sqrt";
    if (apply.primitive == Primitive::kSelect) name = "select";
    return CallToString(name, apply.operands);
  }
  return absl::StrJoin(apply.operands, infix, [&](std::string* text, const Expr& operand) {
    const auto* inner = operand.As<Expr::Apply>();
    const bool bare = !inner || !InfixOf(inner->primitive) ||
                      (inner->primitive == Primitive::kMul && apply.primitive == Primitive::kAdd);
    absl::StrAppend(text, bare ? "" : "(", ToString(operand), bare ? "" : ")");
  });
}

}  // namespace

Expr::Expr(Dtype dtype, Node node)
    : dtype_(dtype), node_(std::make_shared<const Node>(std::move(node))) {}

Expr Constant(Dtype dtype, double value) {
  if (IsFloat(dtype)) return {dtype, Expr::Real{value}};
  // The largest u64 values are kept as the i64 with their bits.
  return {dtype, Expr::Integer{value < 0 ? static_cast<int64_t>(value)
                                         : static_cast<int64_t>(static_cast<uint64_t>(value))}};
}

Expr Cast(Dtype dtype, const Expr& value) {
  return value.dtype() == dtype ? value : Expr(dtype, Expr::Apply{Primitive::kCast, {value}});
}

Expr Bitcast(Dtype dtype, const Expr& value) {
  return value.dtype() == dtype ? value : Expr(dtype, Expr::Apply{Primitive::kBitcast, {value}});
}

Expr Apply(Primitive primitive, std::vector<Expr> operands) {
  const bool compares = primitive == Primitive::kLess || primitive == Primitive::kLessEqual ||
                        primitive == Primitive::kEqual;
  const Dtype dtype = compares ? Dtype::kBool : operands.back().dtype();
  return {dtype, Expr::Apply{primitive, std::move(operands)}};
}

Expr Guard(const Conditions& conditions, const Expr& inside, const Expr& outside) {
  std::optional<Conditions> open = Simplify(conditions);
  if (!open) return outside;
  if (open->empty()) return inside;
  return {inside.dtype(), Expr::Guarded{*std::move(open), inside, outside}};
}

const Expr::Apply* AsApply(Primitive primitive, const Expr& expr) {
  const auto* apply = expr.As<Expr::Apply>();
  return apply && apply->primitive == primitive ? apply : nullptr;
}

void Walk(const Expr& expr, absl::FunctionRef<void(const Expr&)> visit) {
  visit(expr);
  ForEachChild(expr, [&](const Expr& child) { Walk(child, visit); });
}

Expr Rewrite(const Expr& expr, absl::FunctionRef<Expr(const Expr&)> rewrite) {
  std::vector<Expr> children;
  ForEachChild(expr, [&](const Expr& child) { children.push_back(Rewrite(child, rewrite)); });
  if (const auto* apply = expr.As<Expr::Apply>()) {
    return rewrite({expr.dtype(), Expr::Apply{apply->primitive, std::move(children)}});
  }
  if (const auto* call = expr.As<Expr::Call>()) {
    return rewrite({expr.dtype(), Expr::Call{call->op, std::move(children)}});
  }
  if (const auto* guarded = expr.As<Expr::Guarded>()) {
    return rewrite({expr.dtype(), Expr::Guarded{guarded->conditions, children[0], children[1]}});
  }
  return rewrite(expr);
}

Expr RewriteIndices(const Expr& expr, absl::FunctionRef<Index(const Index&)> index,
                    absl::FunctionRef<Index(const Index&)> condition) {
  const auto map = [](std::vector<Index> indices, const auto& function) {
    for (Index& each : indices) each = function(each);
    return indices;
  };
  return Rewrite(expr, [&](const Expr& node) -> Expr {
    if (const auto* value = node.As<Expr::IndexValue>()) {
      return {node.dtype(), Expr::IndexValue{index(value->index)}};
    }
    if (const auto* read = node.As<Expr::Read>()) {
      return {node.dtype(), Expr::Read{read->tensor, map(read->subscripts, index)}};
    }
    if (const auto* guarded = node.As<Expr::Guarded>()) {
      return Guard(map(guarded->conditions, condition), guarded->inside, guarded->outside);
    }
    return node;
  });
}

Expr Substitute(const Expr& expr, const Substitution& values) {
  const auto substitute = [&](const Index& index) { return Substitute(index, values); };
  return RewriteIndices(expr, substitute, substitute);
}

Expr::Read Substitute(Expr::Read read, const Substitution& values) {
  for (Index& subscript : read.subscripts) subscript = Substitute(subscript, values);
  return read;
}

int64_t NodeCount(const Expr& expr) {
  int64_t nodes = 0;
  Walk(expr, [&](const Expr&) { ++nodes; });
  return nodes;
}

std::vector<const Expr::Read*> ReadsOf(const Expr& expr) {
  std::vector<const Expr::Read*> reads;
  Walk(expr, [&](const Expr& node) {
    if (const auto* read = node.As<Expr::Read>()) reads.push_back(read);
  });
  return reads;
}

std::string ToString(const Expr::Read& read) {
  const auto append = [](std::string* text, const Index& index) { *text += index.ToString(); };
  return absl::StrCat(read.tensor, "[", absl::StrJoin(read.subscripts, ", ", append), "]");
}

std::string ToString(const Expr& expr) {
  return std::visit(
      absl::Overload{[](const Expr::Integer& integer) { return absl::StrCat(integer.value); },
                     [](const Expr::Real& real) { return absl::StrFormat("%.9g", real.value); },
                     [](const Expr::IndexValue& value) {
                       return absl::StrCat("i64(", value.index.ToString(), ")");
                     },
                     [](const Expr::Read& read) { return ToString(read); },
                     [&](const Expr::Apply& apply) { return ApplyToString(expr.dtype(), apply); },
                     [](const Expr::Call& call) { return CallToString(call.op, call.arguments); },
                     [](const Expr::Guarded& guarded) {
                       return absl::StrCat("(", ToString(guarded.conditions), " ? ",
                                           ToString(guarded.inside), " : ",
                                           ToString(guarded.outside), ")");
                     }},
      expr.node());
}

}  // namespace kdyno
