#ifndef KDYNO_CORE_SEARCH_TUNER_BREEDER_H_
#define KDYNO_CORE_SEARCH_TUNER_BREEDER_H_

#include <cstdint>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/search/mutators/mutator.h"

namespace kdyno::search {

// One workload's mutators. Built-in ones are quick and trusted. A user's may wait on the network,
// and is asked apart from them.
class Breeder {
 public:
  struct UsersMutant {
    std::string mutator;
    Trace trace;
  };

  static absl::StatusOr<Breeder> Create(const Mutators& mutators, const TuneContext& context);

  // One or a few changes by the built-in mutators. It may be illegal, or the parent itself.
  Trace Guess(Trace parent, Random& random);

  // The users' share of `mutations`, with at least one call of each and a bound on their number and
  // their time. An error names the mutator.
  absl::StatusOr<std::vector<UsersMutant>> AskUsers(size_t mutations,
                                                    absl::FunctionRef<const Trace&()> parent,
                                                    Random& random, const std::stop_token& stop);

  double users_share() const;

 private:
  struct Users {
    std::unique_ptr<Mutator> mutator;
    double share;
  };

  std::vector<std::unique_ptr<Mutator>> built_in_;  // Each a GuessingMutator.
  std::vector<int64_t> weights_;
  std::vector<Users> users_;
};

}  // namespace kdyno::search

#endif  // KDYNO_CORE_SEARCH_TUNER_BREEDER_H_
