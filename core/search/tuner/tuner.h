// The search for fast schedules, as a library over whatever builds, measures and remembers.
#ifndef KDYNO_CORE_SEARCH_TUNER_TUNER_H_
#define KDYNO_CORE_SEARCH_TUNER_TUNER_H_

#include <cstdint>
#include <span>
#include <stop_token>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "core/runner/runner.h"
#include "core/search/mutators/mutator.h"
#include "kdyno/v1/compiler.pb.h"
#include "kdyno/v1/tuning.pb.h"

namespace kdyno {

// The cores that search and compile. Thread-safe.
class Builder {
 public:
  virtual ~Builder() = default;

  // How many calls are worth making at once.
  virtual int Width() const = 0;

  // A kernel whose artifact the runner can find, or one whose `build.error` says why there is none.
  // An error is the builder's own, and is not charged to the candidate.
  virtual absl::StatusOr<v1::Kernel> Build(const v1::CompileRequest& request,
                                           const std::stop_token& stop) = 0;

  // Calls `work` on this thread, on a core that nothing is being timed on.
  virtual void Compute(absl::FunctionRef<void()> work, const std::stop_token& stop) = 0;
};

// The tuner's view of whoever runs it. It is called from one thread at a time.
class TuneHost {
 public:
  virtual ~TuneHost() = default;

  // What was measured before on this target and model: the workload's own records, this job's among
  // them, and the best of other workloads of its op.
  virtual absl::StatusOr<std::vector<v1::Record>> Recall(const v1::Workload& workload) = 0;

  // Stores new records, which may be none, together with the progress that includes them.
  virtual absl::Status Commit(std::span<const v1::Record> records,
                              const v1::TuneProgress& progress) = 0;

  // How many batches the runner can measure at once now. While it is 0, the clock stands still.
  virtual int Slots() = 0;
};

struct TuneJob {
  // Complete: workloads are canonical, there is a budget, and the placement has its processor, its
  // threads and its model. Its `mutators` and `client_runner` are not read.
  v1::TuneSpec spec;
  Mutators mutators;
  // The last that was committed, to resume from.
  v1::TuneProgress progress;
};

// Searches until the budget is spent, then measures the finalists again. Searching, building and
// measuring overlap. On `stop` it cancels what is being measured and returns Cancelled at once.
// However it ends, all that it has learnt is committed.
absl::Status Tune(const TuneJob& job, Builder& builder, Runner& runner, TuneHost& host,
                  const std::stop_token& stop = {});

}  // namespace kdyno

#endif  // KDYNO_CORE_SEARCH_TUNER_TUNER_H_
