#include "core/schedule/specialize_edges.h"

#include <algorithm>
#include <numeric>
#include <optional>
#include <set>
#include <utility>

#include "absl/algorithm/container.h"

namespace kdyno {
namespace {

constexpr int64_t kStatementBudget = 2048;
// With more ways for a tile to be cut, they share one version, which keeps its conditions.
constexpr int64_t kMostPartialTiles = 3;

struct Interval {
  int64_t low;
  int64_t high;
};

// A condition is `position + offset >= 0`, where only the offset moves within a tile.
struct Edge {
  Index position;
  Interval offset;
};

// What holds at a point of the program.
struct Context {
  std::set<std::string> loops;
  Conditions facts;
  std::vector<Index> settled;  // Positions whose remaining conditions stay.
  int64_t budget = kStatementBudget;
};

Interval ValuesOf(const Index& position, const Conditions& facts) {
  Interval values = {position.min(), position.max()};
  for (const Index& fact : facts) {
    values.low = std::max(values.low, (position - fact).min());
    values.high = std::min(values.high, (position + fact).max());
  }
  return values;
}

// The values of the position at which all of a tile passes, then each at which part of it does,
// then those at which none does.
std::vector<Interval> CasesOf(const Edge& edge, const Conditions& facts) {
  int64_t step = 0;
  for (const Index::Term& term : edge.position.terms()) step = std::gcd(step, term.factor);
  const Interval possible = ValuesOf(edge.position, facts);
  const auto clip = [&](int64_t low, int64_t high) -> Interval {
    return {CeilDiv(std::max(low, possible.low), step).constant() * step,
            FloorDiv(std::min(high, possible.high), step).constant() * step};
  };
  std::vector<Interval> cases = {clip(-edge.offset.low, possible.high)};
  const Interval partial = clip(-edge.offset.high, -edge.offset.low - 1);
  if ((partial.high - partial.low) / step >= kMostPartialTiles) {
    cases.push_back(partial);
  } else {
    for (int64_t at = partial.high; at >= partial.low; at -= step) cases.push_back({at, at});
  }
  cases.push_back(clip(possible.low, -edge.offset.high - 1));
  std::erase_if(cases, [](const Interval& values) { return values.low > values.high; });
  return cases;
}

// Rewrites `condition` for a position that lies in `values`.
Index Assuming(const Index& position, Interval values, const Index& condition) {
  for (const int64_t sign : {1, -1}) {
    if (!condition.HasTermsOf(position * sign)) continue;
    const Index rest = condition - position * sign;
    const auto [low, high] = std::minmax({values.low * sign, values.high * sign});
    if (low == high || rest.min() + low >= 0) return rest + low;
    if (rest.max() + high < 0) return -1;
  }
  return condition;
}

class Specializer {
 public:
  explicit Specializer(const Block& block) {
    Walk(block, [&](const Statement& statement) {
      const auto* loop = std::get_if<For>(&statement);
      if (loop && IsExpanded(loop->type)) tile_loops_.insert(loop->var.name);
    });
  }

  Block Run(const Block& block, const Context& context) {
    Block result;
    for (const Statement& statement : block) Append(Run(statement, context), result);
    return result;
  }

 private:
  Block Run(Statement statement, Context context) {
    if (auto* branch = std::get_if<If>(&statement)) {
      branch->otherwise = Run(branch->otherwise, context);
      context.facts.insert(context.facts.end(), branch->conditions.begin(),
                           branch->conditions.end());
      branch->then = Run(branch->then, context);
      return {std::move(statement)};
    }
    if (const std::optional<Edge> edge = FindEdge(statement, context)) {
      return Versions(statement, *edge, context);
    }
    if (const auto* loop = std::get_if<For>(&statement)) context.loops.insert(loop->var.name);
    for (Block* inner : BlocksOf(statement)) *inner = Run(*inner, context);
    return {std::move(statement)};
  }

  // One inside `statement` whose position is known outside it.
  std::optional<Edge> FindEdge(const Statement& statement, const Context& context) const {
    std::optional<Edge> edge;
    const auto consider = [&](const Conditions& conditions) {
      for (const Index& condition : conditions) {
        if (edge) return;
        const Index moving =
            condition.TermsUsing([&](const Var& var) { return tile_loops_.contains(var.name); });
        const Index position = condition - moving - condition.constant();
        if (moving.terms().empty() || position.terms().empty() ||
            position.Uses([&](const Var& var) { return !context.loops.contains(var.name); }) ||
            absl::c_contains(context.settled, position)) {
          continue;
        }
        edge = {position,
                {moving.min() + condition.constant(), moving.max() + condition.constant()}};
      }
    };
    Walk(statement, [&](const Statement& inner) {
      if (const auto* branch = std::get_if<If>(&inner)) consider(branch->conditions);
      const auto* store = std::get_if<Store>(&inner);
      if (store == nullptr) return;
      Walk(store->value, [&](const Expr& expr) {
        if (const auto* guarded = expr.As<Expr::Guarded>()) consider(guarded->conditions);
      });
    });
    return edge;
  }

  Block Versions(const Statement& statement, const Edge& edge, Context context) {
    const std::vector<Interval> cases = CasesOf(edge, context.facts);
    // The first case runs most often, so it keeps half of the budget.
    const int64_t others = std::ssize(cases) - 1;
    const int64_t share = others > 0 ? context.budget / (2 * others) : context.budget;
    if (others > 0 && ExpandedSize(statement) > share) {
      context.settled.push_back(edge.position);
      return Run(statement, context);
    }
    Block result;
    for (auto values = cases.rbegin(); values != cases.rend(); ++values) {
      Context inner = context;
      inner.budget = values + 1 == cases.rend() ? context.budget - share * others : share;
      inner.facts.push_back(edge.position - values->low);
      inner.facts.push_back(values->high - edge.position);
      if (values->low < -edge.offset.low && values->high >= -edge.offset.high) {
        inner.settled.push_back(edge.position);
      }
      const auto assume = [&](const Index& condition) {
        return Assuming(edge.position, *values, condition);
      };
      Block version = Run(RewriteConditions({statement}, assume), inner);
      if (values == cases.rbegin()) {
        result = std::move(version);
      } else {
        result = {If{{edge.position - values->low}, std::move(version), std::move(result)}};
      }
    }
    return result;
  }

  std::set<std::string> tile_loops_;
};

}  // namespace

Block SpecializeEdges(const Block& block) { return Specializer(block).Run(block, {}); }

}  // namespace kdyno
