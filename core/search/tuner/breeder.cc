#include "core/search/tuner/breeder.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <optional>
#include <utility>

#include "core/base/status_macros.h"
#include "core/search/mutators/catching.h"
#include "core/search/mutators/guessing_mutator.h"

namespace kdyno::search {
namespace {

constexpr double kWeightScale = 1e6;
// For each of the users' mutators, in one round.
constexpr size_t kMostCalls = 48;
constexpr auto kLongestWait = std::chrono::milliseconds(500);

}  // namespace

absl::StatusOr<Breeder> Breeder::Create(const Mutators& mutators, const TuneContext& context) {
  double total = 0;
  for (const auto& [mutator, weight] : mutators) {
    if (mutator == nullptr) return absl::InvalidArgumentError("a mutator is null");
    if (!std::isfinite(weight) || weight < 0) {
      return absl::InvalidArgumentError(
          absl::StrCat("mutator ", mutator->AsString(), " has the weight ", weight));
    }
    total += weight;
  }
  if (total == 0) return absl::InvalidArgumentError("no mutator has a positive weight");

  Breeder breeder;
  for (const auto& [mutator, weight] : mutators) {
    if (weight == 0) continue;
    std::unique_ptr<Mutator> clone;
    const absl::Status status = Catching([&] {
      clone = mutator->Clone();
      return clone ? clone->InitializeWithTuneContext(context)
                   : absl::InvalidArgumentError("its clone is null");
    });
    KDYNO_RETURN_IF_ERROR(WithContext(status, "mutator " + mutator->AsString()));
    if (dynamic_cast<GuessingMutator*>(clone.get()) != nullptr) {
      breeder.built_in_.push_back(std::move(clone));
      breeder.weights_.push_back(std::ceil(weight / total * kWeightScale));
    } else {
      breeder.users_.push_back({std::move(clone), weight / total});
    }
  }
  return breeder;
}

Trace Breeder::Guess(Trace parent, Random& random) {
  if (built_in_.empty()) return parent;
  // Some gains take two changes at once, such as a wider tile with fewer rows.
  do {
    auto& mutator = static_cast<GuessingMutator&>(*built_in_[random.Weighted(weights_)]);
    if (std::optional<Trace> guess = mutator.Guess(parent, random)) parent = *std::move(guess);
  } while (random.Below(5) < 2);
  return parent;
}

absl::StatusOr<std::vector<Breeder::UsersMutant>> Breeder::AskUsers(
    size_t mutations, absl::FunctionRef<const Trace&()> parent, Random& random,
    const std::stop_token& stop) {
  std::vector<UsersMutant> mutants;
  for (const auto& [mutator, share] : users_) {
    const std::string name = mutator->AsString();
    const size_t calls = std::clamp<size_t>(std::ceil(share * mutations), 1, kMostCalls);
    const auto deadline = std::chrono::steady_clock::now() + kLongestWait;
    for (size_t i = 0; i < calls && !stop.stop_requested(); ++i) {
      absl::StatusOr<std::optional<Trace>> mutant =
          Catching([&] { return mutator->Apply(parent(), random); });
      KDYNO_RETURN_IF_ERROR(WithContext(mutant.status(), "mutator " + name));
      if (*mutant) mutants.push_back({name, **std::move(mutant)});
      if (std::chrono::steady_clock::now() > deadline) break;
    }
  }
  return mutants;
}

double Breeder::users_share() const {
  double share = 0;
  for (const Users& users : users_) share += users.share;
  return share;
}

}  // namespace kdyno::search
