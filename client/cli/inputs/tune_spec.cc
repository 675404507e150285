#include "client/cli/inputs/tune_spec.h"

#include <cmath>
#include <string>
#include <string_view>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "client/cli/inputs/schedules.h"
#include "client/cli/inputs/settings.h"
#include "client/cli/inputs/task_list.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"

namespace kdyno {
namespace {

absl::StatusOr<v1::Strategy> ParseStrategy(std::string_view name) {
  if (name == "evolution") return v1::STRATEGY_EVOLUTION;
  if (name == "random") return v1::STRATEGY_RANDOM;
  return absl::InvalidArgumentError(
      absl::StrCat("--strategy ", name, ": give evolution or random"));
}

// The coordinator knows the names. One may have an '=' of its own, within its parentheses.
absl::StatusOr<v1::WeightedMutator> ParseWeightedMutator(std::string_view text) {
  const size_t equals = text.ends_with(')') ? std::string_view::npos : text.rfind('=');
  const std::string_view name = text.substr(0, equals);
  double weight = 1;
  if (name.empty() || (name != text && !absl::SimpleAtod(text.substr(equals + 1), &weight)) ||
      !std::isfinite(weight) || weight <= 0) {
    return absl::InvalidArgumentError(absl::StrCat(
        "--mutator ", text, ": write a name and a positive weight, as in MutateTileSize=0.9"));
  }
  v1::WeightedMutator mutator;
  mutator.set_name(ToValidUtf8(name));
  mutator.set_weight(weight);
  return mutator;
}

}  // namespace

absl::StatusOr<v1::TuneSpec> SpecOf(const Options& options) {
  const TuneOptions& tune = options.tune;
  v1::TuneSpec spec;
  KDYNO_ASSIGN_OR_RETURN(const auto tasks, ReadTasks(options.operands));
  spec.mutable_tasks()->Assign(tasks.begin(), tasks.end());
  KDYNO_ASSIGN_OR_RETURN(*spec.mutable_placement(), PlacementOf(options.measure));
  KDYNO_ASSIGN_OR_RETURN(*spec.mutable_limits(), LimitsOf(options.measure));
  spec.set_cold(options.measure.cold);
  spec.set_ignore_records(tune.ignore_records);

  if (tune.time) {
    KDYNO_ASSIGN_OR_RETURN(const double seconds, ParseTimeout("--time", *tune.time));
    spec.set_time_s(seconds);
  }
  KDYNO_RETURN_IF_ERROR(RequirePositive("--trials", tune.trials));
  spec.set_trials(tune.trials.value_or(0));
  KDYNO_ASSIGN_OR_RETURN(const uint64_t seed, ParseSeed(tune.seed));
  spec.set_seed(seed);
  KDYNO_ASSIGN_OR_RETURN(const v1::Strategy strategy, ParseStrategy(tune.strategy));
  spec.set_strategy(strategy);
  if (strategy == v1::STRATEGY_RANDOM && !tune.mutators.empty()) {
    return absl::InvalidArgumentError("--mutator has no effect on --strategy random: drop one");
  }
  for (const std::string& mutator : tune.mutators) {
    KDYNO_ASSIGN_OR_RETURN(*spec.add_mutators(), ParseWeightedMutator(mutator));
  }
  return spec;
}

}  // namespace kdyno
