// A user's own mutators and runner, which stay in the client and answer a tuning job's calls.
#ifndef KDYNO_CLIENT_OWN_CODE_H_
#define KDYNO_CLIENT_OWN_CODE_H_

#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "client/artifacts.h"
#include "core/runner/runner.h"
#include "core/search/mutators/mutator.h"
#include "kdyno/v1/tune.pb.h"

namespace kdyno {

// Returns one result per input, in order. `objects` holds what the inputs name. A candidate's
// failure is a result, and an error ends the job.
using MeasureFunction = std::function<absl::StatusOr<std::vector<RunnerResult>>(
    std::span<const RunnerInput> inputs, const Artifacts& objects)>;

// What any of it throws is an error too. A job that ends so keeps its records.
struct OwnCode {
  // Each is known to the job by its AsString().
  Mutators mutators;
  // Times compare only among the records of one name.
  std::string runner_name;
  // It has a thread of its own, so it may run at the same time as a mutator.
  MeasureFunction measure;

  bool empty() const { return mutators.empty() && !measure; }
};

// Adds the mutators to those that `spec` names, and names the runner.
absl::Status AddToSpec(const OwnCode& code, v1::TuneSpec& spec);

// Keeps a clone of each mutator for each task. Not thread-safe.
class MutateAnswerer {
 public:
  explicit MutateAnswerer(Mutators mutators) : mutators_(std::move(mutators)) {}

  // `spec` is the job's, as the coordinator sends it.
  v1::MutateAnswer Answer(const v1::TuneSpec& spec, const v1::MutateCall& call);

 private:
  absl::StatusOr<Mutator*> CloneFor(const v1::TuneSpec& spec, const v1::MutateCall& call);

  const Mutators mutators_;
  std::map<std::pair<int, int>, std::unique_ptr<Mutator>> clones_;  // By task and mutator.
};

v1::MeasureAnswer AnswerWith(const MeasureFunction& measure, const v1::MeasureCall& call);

}  // namespace kdyno

#endif  // KDYNO_CLIENT_OWN_CODE_H_
