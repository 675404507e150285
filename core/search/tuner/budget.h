// How a job's time and trials are shared out.
#ifndef KDYNO_CORE_SEARCH_TUNER_BUDGET_H_
#define KDYNO_CORE_SEARCH_TUNER_BUDGET_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "kdyno/v1/tuning.pb.h"

namespace kdyno::search {

struct TaskState {
  const v1::TaskProgress* progress;
  double weight;
  int64_t pending;        // Candidates that are being built or measured.
  double trial_seconds;   // What the runner takes for each.
  bool is_guess = false;  // Whether that is yet to be seen.
};

// Whether it has nothing to show yet. It then gets a candidate even when the time is up.
bool IsOwed(const v1::TaskProgress& progress);

// The seconds of weighted run time that one more trial may be expected to save.
double ExpectedGain(const TaskState& task);

// A view of a job at one moment.
class Budget {
 public:
  struct Grant {
    size_t task;
    size_t count;
    double search_seconds;  // For choosing them. Zero if there is no limit on time.
  };

  Budget(const v1::TuneSpec& spec, std::span<const TaskState> tasks, double elapsed_s, int slots);

  // Whose batch is next, and how large. Nothing if no more should be begun now.
  std::optional<Grant> Next() const;

  // Before the finals must begin. Infinite if there is no limit on time.
  double SearchSecondsLeft() const { return search_seconds_left_; }

  // How many of a task's candidates the runner should get at once.
  size_t Room(size_t task) const;

  // Zero if there is no time to measure two again.
  size_t Finalists(size_t task) const;

  // How far the first round of the finals may run over, rather than there being none.
  static constexpr double kGraceSeconds = 1;

 private:
  int64_t BatchSize(const TaskState& task) const;
  // For each task in turn, or several side by side.
  double SecondsForOneTrialEach() const;

  const v1::TuneSpec& spec_;
  const std::span<const TaskState> tasks_;
  const int slots_;
  const double seconds_left_;
  double search_seconds_left_;
};

}  // namespace kdyno::search

#endif  // KDYNO_CORE_SEARCH_TUNER_BUDGET_H_
