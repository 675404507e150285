// How a search moves from one schedule to a neighbour.
#ifndef KDYNO_CORE_SEARCH_MUTATORS_MUTATOR_H_
#define KDYNO_CORE_SEARCH_MUTATORS_MUTATOR_H_

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "core/base/random.h"
#include "core/op/workload.h"
#include "core/schedule/trace.h"
#include "core/target/target.h"

namespace kdyno {

// What is being tuned.
struct TuneContext {
  Workload workload;
  Target target;  // With its processor, and its threads as num-cores.
};

// The tuner initializes a clone for each workload, and calls that from one thread at a time.
class Mutator {
 public:
  virtual ~Mutator() = default;

  virtual absl::Status InitializeWithTuneContext(const TuneContext& context) = 0;

  // Another trace of the same workload, or nothing if this one offers nothing to change. An error,
  // or a trace that does not replay, ends the search.
  virtual absl::StatusOr<std::optional<Trace>> Apply(const Trace& trace, Random& random) = 0;

  virtual std::unique_ptr<Mutator> Clone() const = 0;

  // Its name and settings, such as "MutateParallel(max_jobs_per_core=16)".
  virtual std::string AsString() const = 0;
};

struct WeightedMutator {
  std::shared_ptr<const Mutator> mutator;
  double weight;
};

using Mutators = std::vector<WeightedMutator>;

// A mutator from a callable, which its clones copy. What it throws becomes an error.
using MutateFunction = std::function<absl::StatusOr<std::optional<Trace>>(
    const TuneContext& context, const Trace& trace, Random& random)>;
std::unique_ptr<Mutator> MakeMutator(std::string name, MutateFunction apply);

}  // namespace kdyno

#endif  // KDYNO_CORE_SEARCH_MUTATORS_MUTATOR_H_
