#include "core/op/notation/bounds.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

namespace kdyno::notation {
namespace {

using Kind = Solution::Kind;

constexpr double kSafeMagnitude = 0x1p56;

// The same condition without its divisions, where they can be multiplied out. That lets
// `t / 2 >= n` meet a guard `t < 2 * n`.
Index WithoutDivisions(const Index& condition) {
  for (const Index::Term& term : condition.terms()) {
    if (term.atom->kind != Index::Atom::Kind::kFloorDiv || std::abs(term.factor) != 1) continue;
    const Index rest = condition - Index(term);
    const int64_t divisor = term.atom->right.constant();
    if (MagnitudeOf(rest) * static_cast<double>(divisor) > kSafeMagnitude) continue;
    return WithoutDivisions(term.factor > 0 ? rest * divisor + term.atom->left
                                            : rest * divisor + (divisor - 1) - term.atom->left);
  }
  return condition;
}

// Whether a sum of the two, weighted so that an atom cancels, is always negative.
bool Contradict(const Index& a, const Index& b) {
  for (const Index::Term& x : a.terms()) {
    for (const Index::Term& y : b.terms()) {
      if ((x.factor > 0) == (y.factor > 0) || x.atom->text != y.atom->text) continue;
      const double magnitude = MagnitudeOf(a) * std::fabs(y.factor) +  //
                               MagnitudeOf(b) * std::fabs(x.factor);
      if (magnitude > kSafeMagnitude) continue;
      if ((a * std::abs(y.factor) + b * std::abs(x.factor)).max() < 0) return true;
    }
  }
  return false;
}

// The work of one pass over an index grows with its text.
int64_t CostOf(const Conditions& conditions) {
  int64_t cost = 1;
  for (const Index& condition : conditions) {
    for (const Index::Term& term : condition.terms()) cost += std::ssize(term.atom->text);
  }
  return cost * (std::ssize(conditions) + 1);
}

// The conditions that are still undecided. Empty if they plainly cannot all hold.
std::optional<Conditions> Reduce(Conditions conditions, int64_t& budget) {
  budget -= CostOf(conditions);
  for (Index& condition : conditions) condition = WithoutDivisions(condition);
  std::optional<Conditions> open = Simplify(conditions);
  for (size_t i = 0; open && i < open->size(); ++i) {
    for (size_t j = 0; j < i; ++j) {
      if (Contradict((*open)[i], (*open)[j])) return std::nullopt;
    }
  }
  return open;
}

Var WidestVariable(const Index& index) {
  Var widest;
  index.Uses([&](const Var& var) {
    if (var.extent > widest.extent) widest = var;
    return false;
  });
  return widest;
}

// Halves a variable's range until the conditions are decided. Lower values come first.
Solution Bisect(const Conditions& conditions, int64_t& budget) {
  if (budget < 0) return {Kind::kUnknown};
  const std::optional<Conditions> open = Reduce(conditions, budget);
  if (!open) return {Kind::kNone};
  if (open->empty()) return {Kind::kFound};
  const Var var = WidestVariable(open->front());
  const int64_t half = var.extent / 2;
  for (const auto& [start, extent] :
       {std::pair<int64_t, int64_t>(0, half), {half, var.extent - half}}) {
    const Substitution narrowed = {{var.name, Index(Var{var.name, extent}) + start}};
    Conditions part = *open;
    for (Index& condition : part) condition = Substitute(condition, narrowed);
    Solution solution = Bisect(part, budget);
    if (solution.kind == Kind::kFound) solution.values[var.name] += start;
    if (solution.kind != Kind::kNone) return solution;
  }
  return {Kind::kNone};
}

Solution TryAlternatives(const Conditions& chosen, std::span<const Alternatives> facts,
                         int64_t& budget) {
  if (facts.empty()) return Bisect(chosen, budget);
  if (budget < 0) return {Kind::kUnknown};
  const std::optional<Conditions> open = Reduce(chosen, budget);
  if (!open) return {Kind::kNone};
  for (const Conditions& alternative : facts.back()) {
    Conditions both = *open;
    both.insert(both.end(), alternative.begin(), alternative.end());
    Solution solution = TryAlternatives(both, facts.first(facts.size() - 1), budget);
    if (solution.kind != Kind::kNone) return solution;
  }
  return {Kind::kNone};
}

}  // namespace

double MagnitudeOf(const Index& index) {
  double sum = std::fabs(index.constant());
  for (const auto& [atom, factor] : index.terms()) {
    sum += std::fabs(factor) * std::max(std::fabs(atom->min), std::fabs(atom->max));
  }
  return sum;
}

Solution Solve(const Index& goal, std::span<const Alternatives> facts, int64_t& budget) {
  if (goal.max() < 0) return {Kind::kNone};
  return TryAlternatives({goal}, facts, budget);
}

}  // namespace kdyno::notation
