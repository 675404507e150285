#include "core/op/index.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace kdyno {
namespace {

using Atom = Index::Atom;
using Kind = Index::Atom::Kind;

int64_t DivideDown(int64_t a, int64_t b) { return a / b - (a % b < 0); }

// Null unless `index` is one atom of that kind, plus a constant.
const Atom* SoleAtom(const Index& index, Kind kind) {
  if (index.terms().size() != 1) return nullptr;
  const Index::Term& term = index.terms()[0];
  return term.factor == 1 && term.atom->kind == kind ? term.atom.get() : nullptr;
}

std::string Describe(Kind kind, const Index& left, const Index& right) {
  if (kind == Kind::kMin || kind == Kind::kMax) {
    return absl::StrCat(kind == Kind::kMin ? "min(" : "max(", left.ToString(), ", ",
                        right.ToString(), ")");
  }
  const bool bare = SoleAtom(left, Kind::kVar) && left.constant() == 0;
  return absl::StrCat(bare ? "" : "(", left.ToString(), bare ? "" : ")",
                      kind == Kind::kMod ? " % " : " / ", right.constant());
}

Index MakeAtom(Kind kind, const Index& left, const Index& right, int64_t min, int64_t max) {
  if (min == max) return min;
  return Index({std::make_shared<const Atom>(
                    Atom{kind, {}, left, right, min, max, Describe(kind, left, right)}),
                1});
}

struct Division {
  Index quotient;
  Index rest;
};

// index == quotient * divisor + rest, where no term of the rest is a multiple of the divisor.
Division SetAsideMultiples(const Index& index, int64_t divisor) {
  Division parts;
  for (const Index::Term& term : index.terms()) {
    if (term.factor % divisor == 0) {
      parts.quotient = parts.quotient + Index({term.atom, term.factor / divisor});
    } else {
      parts.rest = parts.rest + Index(term);
    }
  }
  const int64_t whole = DivideDown(index.constant(), divisor);
  return {parts.quotient + whole, parts.rest + (index.constant() - whole * divisor)};
}

// Finds a unit that divides `divisor`, such that index == quotient * unit + rest with the rest in
// [0, unit). The rest cannot then change index / divisor.
std::optional<std::pair<int64_t, Division>> FindCoarserUnit(const Index& index, int64_t divisor) {
  for (const Index::Term& term : index.terms()) {
    const int64_t unit = std::gcd(term.factor, divisor);
    if (unit == 1) continue;
    Division parts = SetAsideMultiples(index, unit);
    if (parts.rest.min() >= 0 && parts.rest.max() < unit) return std::pair(unit, std::move(parts));
  }
  return std::nullopt;
}

}  // namespace

int64_t CountOf(std::span<const Var> vars) {
  int64_t count = 1;
  for (const Var& var : vars) count *= var.extent;
  return count;
}

Index::Index(const Var& var) {
  if (var.extent == 1) return;
  terms_.push_back(
      {std::make_shared<const Atom>(Atom{Kind::kVar, var, {}, {}, 0, var.extent - 1, var.name}),
       1});
}

std::optional<int64_t> Index::AsConstant() const {
  return terms_.empty() ? std::optional(constant_) : std::nullopt;
}

int64_t Index::min() const {
  int64_t sum = constant_;
  for (const auto& [atom, factor] : terms_) sum += factor * (factor > 0 ? atom->min : atom->max);
  return sum;
}

int64_t Index::max() const {
  int64_t sum = constant_;
  for (const auto& [atom, factor] : terms_) sum += factor * (factor > 0 ? atom->max : atom->min);
  return sum;
}

bool Index::Uses(std::string_view var) const {
  return Uses([&](const Var& other) { return other.name == var; });
}

bool Index::Uses(absl::FunctionRef<bool(const Var&)> chosen) const {
  return std::ranges::any_of(terms_, [&](const Term& term) {
    const Atom& atom = *term.atom;
    return atom.kind == Kind::kVar ? chosen(atom.var)
                                   : atom.left.Uses(chosen) || atom.right.Uses(chosen);
  });
}

Index Index::TermsUsing(absl::FunctionRef<bool(const Var&)> chosen) const {
  Index sum;
  for (const Term& term : terms_) {
    if (Index(term).Uses(chosen)) sum.terms_.push_back(term);
  }
  return sum;
}

bool Index::HasTermsOf(const Index& part) const {
  return (*this - part).terms_.size() + part.terms_.size() == terms_.size();
}

std::optional<int64_t> Index::StrideOf(std::string_view var) const {
  int64_t stride = 0;
  for (const auto& [atom, factor] : terms_) {
    if (atom->kind == Kind::kVar) {
      if (atom->var.name == var) stride = factor;
    } else if (atom->left.Uses(var) || atom->right.Uses(var)) {
      return std::nullopt;
    }
  }
  return stride;
}

std::string Index::ToString() const {
  std::vector<Term> terms = terms_;
  std::ranges::stable_sort(terms, std::greater(), &Term::factor);
  std::string text;
  const auto append = [&](int64_t value, std::string_view magnitude) {
    const char* sign = value < 0 ? (text.empty() ? "-" : " - ") : (text.empty() ? "" : " + ");
    absl::StrAppend(&text, sign, magnitude);
  };
  const bool constant_leads = constant_ > 0 && !terms.empty() && terms[0].factor < 0;
  if (constant_leads || terms.empty()) text = absl::StrCat(constant_);
  for (const auto& [atom, factor] : terms) {
    const bool divides = atom->kind == Kind::kFloorDiv || atom->kind == Kind::kMod;
    std::string term = divides && factor != 1 ? absl::StrCat("(", atom->text, ")") : atom->text;
    if (std::abs(factor) != 1) absl::StrAppend(&term, " * ", std::abs(factor));
    append(factor, term);
  }
  if (constant_ != 0 && !constant_leads && !terms.empty()) {
    append(constant_, absl::StrCat(std::abs(constant_)));
  }
  return text;
}

Index operator+(const Index& a, const Index& b) {
  Index sum(a.constant_ + b.constant_);
  sum.terms_.reserve(a.terms_.size() + b.terms_.size());
  auto x = a.terms_.begin();
  auto y = b.terms_.begin();
  while (x != a.terms_.end() && y != b.terms_.end()) {
    const int order = x->atom->text.compare(y->atom->text);
    if (order != 0) {
      sum.terms_.push_back(order < 0 ? *x++ : *y++);
      continue;
    }
    if (x->factor + y->factor != 0) sum.terms_.push_back({x->atom, x->factor + y->factor});
    ++x;
    ++y;
  }
  sum.terms_.insert(sum.terms_.end(), x, a.terms_.end());
  sum.terms_.insert(sum.terms_.end(), y, b.terms_.end());
  return sum;
}

Index operator*(const Index& index, int64_t factor) {
  if (factor == 0) return 0;
  Index product = index;
  product.constant_ *= factor;
  for (Index::Term& term : product.terms_) term.factor *= factor;
  return product;
}

bool operator==(const Index& a, const Index& b) {
  return a.constant_ == b.constant_ &&
         std::ranges::equal(a.terms_, b.terms_, [](const Index::Term& x, const Index::Term& y) {
           return x.factor == y.factor && x.atom->text == y.atom->text;
         });
}

Index FloorDiv(const Index& index, int64_t divisor) {
  const auto [quotient, rest] = SetAsideMultiples(index, divisor);
  const int64_t min = DivideDown(rest.min(), divisor);
  const int64_t max = DivideDown(rest.max(), divisor);
  if (min == max) return quotient + min;
  if (const auto coarser = FindCoarserUnit(rest, divisor)) {
    return quotient + FloorDiv(coarser->second.quotient, divisor / coarser->first);
  }
  if (const Atom* inner = SoleAtom(rest, Kind::kFloorDiv)) {
    const int64_t first = inner->right.constant();
    return quotient + FloorDiv(inner->left + rest.constant() * first, first * divisor);
  }
  return quotient + MakeAtom(Kind::kFloorDiv, rest, divisor, min, max);
}

Index Mod(const Index& index, int64_t divisor) {
  const Index rest = SetAsideMultiples(index, divisor).rest;
  const int64_t whole = DivideDown(rest.min(), divisor);
  if (whole == DivideDown(rest.max(), divisor)) return rest - whole * divisor;
  if (const auto coarser = FindCoarserUnit(rest, divisor)) {
    const auto& [unit, parts] = *coarser;
    return Mod(parts.quotient, divisor / unit) * unit + parts.rest;
  }
  if (const Atom* inner = SoleAtom(rest, Kind::kMod);
      inner && inner->right.constant() % divisor == 0) {
    return Mod(inner->left + rest.constant(), divisor);
  }
  return MakeAtom(Kind::kMod, rest, divisor, 0, divisor - 1);
}

Index Min(const Index& a, const Index& b) {
  const Index difference = a - b;
  if (difference.max() <= 0) return a;
  if (difference.min() >= 0) return b;
  return MakeAtom(Kind::kMin, a, b, std::min(a.min(), b.min()), std::min(a.max(), b.max()));
}

Index Max(const Index& a, const Index& b) {
  const Index difference = a - b;
  if (difference.min() >= 0) return a;
  if (difference.max() <= 0) return b;
  return MakeAtom(Kind::kMax, a, b, std::max(a.min(), b.min()), std::max(a.max(), b.max()));
}

std::vector<int64_t> DenseStrides(std::span<const int64_t> shape) {
  std::vector<int64_t> strides(shape.size());
  std::exclusive_scan(shape.rbegin(), shape.rend(), strides.rbegin(), int64_t{1},
                      std::multiplies());
  return strides;
}

Index Flatten(std::span<const Index> subscripts, std::span<const int64_t> strides) {
  Index sum;
  for (size_t i = 0; i < subscripts.size(); ++i) sum = sum + subscripts[i] * strides[i];
  for (size_t i = 0; i < sum.terms().size();) {
    const Index::Term term = sum.terms()[i++];
    if (term.atom->kind != Kind::kMod) continue;
    const int64_t divisor = term.atom->right.constant();
    const Index whole = FloorDiv(term.atom->left, divisor) * (divisor * term.factor);
    if (whole.terms().empty() || !sum.HasTermsOf(whole)) continue;
    sum = sum - whole - Index(term) + term.atom->left * term.factor;
    i = 0;
  }
  return sum;
}

Index Substitute(const Index& index, const Substitution& values) {
  Index sum = index.constant();
  for (const Index::Term& term : index.terms()) {
    const Atom& atom = *term.atom;
    Index unchanged({term.atom, 1});
    const auto substitute = [&]() -> Index {
      if (!unchanged.Uses([&](const Var& var) { return values.contains(var.name); })) {
        return unchanged;
      }
      if (atom.kind == Kind::kVar) return values.at(atom.var.name);
      const Index left = Substitute(atom.left, values);
      if (atom.kind == Kind::kFloorDiv) return FloorDiv(left, atom.right.constant());
      if (atom.kind == Kind::kMod) return Mod(left, atom.right.constant());
      const Index right = Substitute(atom.right, values);
      return atom.kind == Kind::kMin ? Min(left, right) : Max(left, right);
    };
    sum = sum + substitute() * term.factor;
  }
  return sum;
}

int64_t Evaluate(const Index& index, absl::FunctionRef<int64_t(const Var&)> value_of) {
  const auto evaluate = [&](const Atom& atom) {
    if (atom.kind == Kind::kVar) return value_of(atom.var);
    const int64_t left = Evaluate(atom.left, value_of);
    const int64_t right = Evaluate(atom.right, value_of);
    if (atom.kind == Kind::kMin) return std::min(left, right);
    if (atom.kind == Kind::kMax) return std::max(left, right);
    const int64_t quotient = DivideDown(left, right);
    return atom.kind == Kind::kMod ? left - quotient * right : quotient;
  };
  int64_t sum = index.constant();
  for (const auto& [atom, factor] : index.terms()) sum += factor * evaluate(*atom);
  return sum;
}

std::optional<Conditions> Simplify(const Conditions& conditions) {
  Conditions open;
  for (const Index& condition : conditions) {
    if (condition.max() < 0) return std::nullopt;
    if (condition.min() >= 0) continue;
    // Of two that differ by a constant, the smaller implies the other.
    const auto twin = std::ranges::find_if(
        open, [&](const Index& other) { return (other - condition).AsConstant().has_value(); });
    if (twin == open.end()) {
      open.push_back(condition);
    } else if (condition.constant() < twin->constant()) {
      *twin = condition;
    }
  }
  return open;
}

std::string ToString(const Conditions& conditions) {
  return absl::StrJoin(conditions, " && ", [](std::string* text, const Index& condition) {
    const Index variable = condition - condition.constant();
    if (std::ranges::all_of(variable.terms(), [](const auto& term) { return term.factor < 0; })) {
      absl::StrAppend(text, (-variable).ToString(), " < ", condition.constant() + 1);
    } else {
      absl::StrAppend(text, variable.ToString(), " >= ", -condition.constant());
    }
  });
}

}  // namespace kdyno
