// Carries batches of candidates through building and measuring, and hides the farm's failures.
#ifndef KDYNO_CORE_SEARCH_TUNER_PIPELINE_H_
#define KDYNO_CORE_SEARCH_TUNER_PIPELINE_H_

#include <cstddef>
#include <future>
#include <list>
#include <memory>
#include <optional>
#include <stop_token>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/search/tuner/candidate.h"
#include "core/search/tuner/crew.h"
#include "core/search/tuner/tuner.h"

namespace kdyno::search {

struct Trial {
  Candidate candidate;
  std::optional<v1::Kernel> kernel = {};  // It is built unless this is given.
  RunnerResult result = {};
};

struct Batch {
  size_t task;
  v1::CompileRequest request;  // All but the trace.
  RunnerInput input;           // All but the name and the kernel.
  std::vector<Trial> trials;
};

// A batch, or a part of one.
struct Outcome {
  size_t task;
  std::vector<Trial> trials;  // Each is ok, or has failed by its own fault.
  double seconds = 0;         // From when the runner got them.
  absl::Status loss;          // Why others were given up, if any were.
};

// Whether an error is one that trying again would only repeat.
bool IsLasting(const absl::Status& error);

// No call blocks. Times are on any one clock, in seconds. Not thread-safe.
class Pipeline {
 public:
  // `bell` rings when a build ends. The runner's futures can only be polled.
  Pipeline(Builder& builder, Runner& runner, Bell& bell);
  ~Pipeline();

  void Add(Batch batch);

  // Hands built batches to the runner, in order, until it has `slots`. `room` tells how many of a
  // task's candidates may go now, and the rest wait.
  void Dispatch(int slots, double now, absl::FunctionRef<size_t(size_t task)> room);

  // A failure of the farm is tried again. If that is to be `free`, it costs no attempt.
  std::vector<Outcome> Collect(double now, bool free);

  // Returns the results that a task's batches already had.
  std::vector<Outcome> Cancel(size_t task, double now);

  size_t batches() const { return flights_.size(); }
  size_t Pending(size_t task) const;
  bool IsMeasuring(size_t task) const;

 private:
  struct Entry {
    Trial trial;
    absl::Status error;  // The farm's, in this attempt.
    std::future<absl::StatusOr<v1::Kernel>> building;
    std::shared_ptr<RunnerFuture> measuring;
  };

  struct Flight {
    Batch batch;  // Its trials are with the entries.
    std::vector<Entry> entries;
    std::stop_source stop;
    int attempts = 0;
    double not_before = 0;
    bool builds_started = false;
    std::optional<double> dispatched;  // When the runner got it.
  };

  void Build(Flight& flight);
  static bool IsBuilt(Flight& flight);
  void Measure(Flight& flight, double now);
  static void TakeResult(Entry& entry);
  static Outcome Settle(Flight& flight, double now, bool free);

  Builder& builder_;
  Runner& runner_;
  std::list<Flight> flights_;
  Crew builders_;
};

}  // namespace kdyno::search

#endif  // KDYNO_CORE_SEARCH_TUNER_PIPELINE_H_
