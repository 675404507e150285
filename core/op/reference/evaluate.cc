#include "core/op/reference/evaluate.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "core/base/status_macros.h"
#include "core/op/reference/arithmetic.h"
#include "core/op/reference/contraction.h"
#include "core/op/reference/interpreter.h"
#include "core/op/reference/uncertainty.h"

namespace kdyno::reference {
namespace {

constexpr double kSecondsPerMultiplyAdd = 0.2e-9;
constexpr double kSecondsPerNode = 5e-9;
constexpr double kScratchBytes = 40 << 20;

// Folds a line of terms into `results`, which has an element for each row.
void AddTerms(const Line line, const Values& terms, Values& results) {
  for (size_t i = 0; i < terms.reals.size(); ++i) results.reals[line.At(i, 1, 0)] += terms.reals[i];
  for (size_t i = 0; i < terms.integers.size(); ++i) {
    int64_t& sum = results.integers[line.At(i, 1, 0)];
    sum = static_cast<int64_t>(static_cast<uint64_t>(sum) + terms.integers[i]);
  }
  for (size_t i = 0; i < terms.variances.size(); ++i) {
    results.variances[line.At(i, 1, 0)] += terms.variances[i];
  }
}

// The variance of the winner of two terms, of which rounding might have made the loser win.
double VarianceOfWinner(double winner, double loser, double distance) {
  if (!(loser > distance * distance)) return winner;
  const double overshoot = std::sqrt(loser) - std::abs(distance);
  return std::max(winner, overshoot * overshoot);
}

// Like AddTerms, for a maximum or a minimum. With no reducer, each row has a single term.
void KeepExtremes(std::optional<Reducer> reducer, const Line line, const Values& terms,
                  Values& results) {
  const auto beats = [&](auto term, auto best) {
    return reducer == Reducer::kMax ? term > best : term < best;
  };
  const bool is_float = IsFloat(terms.dtype);
  for (size_t i = 0; i < terms.size(); ++i) {
    const int64_t row = line.At(i, 1, 0);
    const bool is_first = line.At(i, 0, 1) == 0;
    bool wins;
    double distance;
    if (is_float) {
      const double term = terms.reals[i];
      double& best = results.reals[row];
      wins = is_first || beats(term, best) || std::isnan(term);
      distance = term - best;
      if (wins) best = term;
    } else {
      const int64_t top_bit = terms.dtype == Dtype::kU64 ? INT64_MIN : 0;
      const int64_t term = terms.integers[i] ^ top_bit, best = results.integers[row] ^ top_bit;
      wins = is_first || beats(term, best);
      distance = static_cast<double>(term) - static_cast<double>(best);
      if (wins) results.integers[row] = terms.integers[i];
    }
    if (results.variances.empty()) continue;
    const double own = terms.variances.empty() ? 0 : terms.variances[i];
    double& variance = results.variances[row];
    variance = wins ? VarianceOfWinner(own, variance, distance)
                    : VarianceOfWinner(variance, own, distance);
  }
}

absl::StatusOr<Values> EvaluateStage(const Stage& stage, const Options& options,
                                     Interpreter& interpreter) {
  KDYNO_RETURN_IF_ERROR(RequireComputable(stage.value));
  const Range elements{stage.axes}, terms{stage.reduction_axes};
  Values results = Values::Zeros(stage.value.dtype(), elements.count);
  const bool sums = stage.reducer == Reducer::kSum;
  if (const std::optional<Contraction> contraction = AsContraction(stage)) {
    KDYNO_RETURN_IF_ERROR(Contract(stage, *contraction, interpreter, results));
  } else {
    const auto fold = [&](const Line& line, const Values& values) {
      if (!values.variances.empty()) results.variances.resize(results.size());
      sums ? AddTerms(line, values, results) : KeepExtremes(stage.reducer, line, values, results);
    };
    KDYNO_RETURN_IF_ERROR(interpreter.Sweep(stage.value, Points(), elements, terms, fold));
  }
  if (sums) {
    results.Overflow();
    AddSummingError(options.exact_sums ? 1 : terms.count, results);
  }
  return results;
}

// As a double, since the extents of a user's op may be absurd.
double Combinations(std::span<const Var> vars) {
  double count = 1;
  for (const Var& var : vars) count *= static_cast<double>(var.extent);
  return count;
}

}  // namespace

absl::StatusOr<std::vector<Values>> Evaluate(const Computation& computation,
                                             std::span<const std::string> inputs,
                                             const Options& options) {
  if (inputs.size() != computation.inputs.size()) {
    return absl::InvalidArgumentError(
        absl::StrCat("the op takes ", computation.inputs.size(), " inputs, not ", inputs.size()));
  }
  Interpreter interpreter(options.input_error, options.cancelled);
  for (size_t t = 0; t < inputs.size(); ++t) {
    const Tensor& tensor = computation.inputs[t];
    if (const size_t bytes = tensor.elements() * InfoOf(tensor.dtype).size;
        inputs[t].size() != bytes) {
      return absl::InvalidArgumentError(
          absl::StrCat(tensor.name, " takes ", bytes, " bytes, not ", inputs[t].size()));
    }
    interpreter.Put(tensor, std::string_view(inputs[t]));
  }
  for (const Stage& stage : computation.stages) {
    KDYNO_ASSIGN_OR_RETURN(Values values, EvaluateStage(stage, options, interpreter));
    interpreter.Put(stage.tensor(), std::move(values));
  }
  std::vector<Values> outputs;
  outputs.reserve(computation.outputs.size());
  for (const std::string& name : computation.outputs)
    outputs.push_back(interpreter.TakeStage(name));
  return outputs;
}

Cost CostOf(const Computation& computation) {
  Cost cost{.bytes = kScratchBytes};
  for (const Stage& stage : computation.stages) {
    double seconds_per_term = 0;
    Walk(stage.value, [&](const Expr&) { seconds_per_term += kSecondsPerNode; });
    if (const std::optional<Contraction> contraction = AsContraction(stage)) {
      const double reuse =
          std::min({Combinations(contraction->rows), Combinations(contraction->columns), 1024.0});
      seconds_per_term = kSecondsPerMultiplyAdd + seconds_per_term / reuse;
    }
    cost.seconds +=
        seconds_per_term * Combinations(stage.axes) * Combinations(stage.reduction_axes);
    cost.bytes += 2 * sizeof(double) * Combinations(stage.axes);
  }
  return cost;
}

}  // namespace kdyno::reference
