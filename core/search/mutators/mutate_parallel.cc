#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "core/search/mutators/built_in.h"
#include "core/search/mutators/guessing_mutator.h"

namespace kdyno {
namespace search {
namespace {

bool Names(const Step& step, const Loop& loop) {
  return std::ranges::count(step.operands, Operand(loop)) > 0;
}

// A parallel loop that is made of another number of `loops`.
struct Regrouping {
  // Has a later step, or a location that it drew, name the loops that there are now.
  void Follow(Step& step) const {
    std::vector<Operand> operands;
    for (const Operand& operand : step.operands) {
      const bool lists_loops = step.primitive == "reorder" || step.primitive == "pack";
      const Operand renamed = Rename(operand, step.primitive == "compute_at");
      if (renamed == Operand(fused) && std::ranges::count(operands, renamed) > 0) continue;
      operands.push_back(renamed);
      if (lists_loops && operand == Operand(old_fused) && count < old_count) {
        operands.insert(operands.end(), loops.begin() + count, loops.begin() + old_count);
      }
    }
    step.operands = std::move(operands);
    for (Operand& location : step.decision) location = Rename(location, true);
  }

  // What was computed inside all of the old loops stays there.
  Operand Rename(const Operand& operand, bool is_location) const {
    if (operand == Operand(old_fused)) {
      return is_location && count < old_count ? loops[old_count - 1] : fused;
    }
    const auto absorbed = [&](const Loop& loop) { return operand == Operand(loop); };
    return std::any_of(loops.begin(), loops.begin() + count, absorbed) ? fused : operand;
  }

  std::vector<Loop> loops;  // From the first that is fused, inwards.
  size_t old_count;
  size_t count;
  Loop old_fused;
  Loop fused;
};

class Parallel final : public GuessingMutator {
 public:
  explicit Parallel(int64_t max_jobs_per_core) : max_jobs_per_core_(max_jobs_per_core) {}

  absl::Status InitializeWithTuneContext(const TuneContext& context) override {
    if (max_jobs_per_core_ < 1) {
      return absl::InvalidArgumentError("max_jobs_per_core must be positive");
    }
    return GuessingMutator::InitializeWithTuneContext(context);
  }

  std::optional<Trace> Guess(const Trace& trace, Random& random) override {
    std::vector<size_t> steps;
    for (size_t i = 0; i < trace.size(); ++i) {
      if (trace[i].primitive == "parallel" && std::holds_alternative<Loop>(trace[i].operands[0])) {
        steps.push_back(i);
      }
    }
    if (steps.empty()) return std::nullopt;
    return Regroup(trace, steps[random.Below(steps.size())], random);
  }

  std::unique_ptr<Mutator> Clone() const override { return std::make_unique<Parallel>(*this); }

  std::string AsString() const override {
    return absl::StrCat("MutateParallel(max_jobs_per_core=", max_jobs_per_core_, ")");
  }

 private:
  // The step that fused the parallel loop, or else the one that made it parallel.
  size_t OriginOf(const Trace& trace, size_t parallel) const {
    for (size_t at = parallel; at-- > 0;) {
      if (trace[at].primitive != "fuse") continue;
      absl::StatusOr<Schedule> before = ReplayUpTo(trace, at);
      if (before.ok() && before->Apply(trace[at]) == trace[parallel].operands) return at;
    }
    return parallel;
  }

  std::optional<Trace> Regroup(const Trace& trace, size_t parallel, Random& random) const {
    const size_t origin = OriginOf(trace, parallel);
    absl::StatusOr<Schedule> schedule = ReplayUpTo(trace, origin);
    if (!schedule.ok()) return std::nullopt;
    Regrouping change = {.old_count = trace[origin].operands.size(),
                         .old_fused = std::get<Loop>(trace[parallel].operands[0])};
    for (const Loop& loop :
         schedule->LoopsOf(change.old_fused.substr(0, change.old_fused.find('.')))) {
      if (!change.loops.empty() || Names(trace[origin], loop)) change.loops.push_back(loop);
    }

    // No loop is added once there are enough jobs.
    const double enough =
        static_cast<double>(max_jobs_per_core_) * context().target.GetInt("num-cores").value_or(1);
    std::vector<size_t> counts;
    double jobs = 1;
    for (size_t count = 1; count <= change.loops.size() && jobs < enough; ++count) {
      jobs *= schedule->ExtentOf(change.loops[count - 1]);
      if (jobs > 1 && count != change.old_count) counts.push_back(count);
    }
    if (counts.empty()) return std::nullopt;
    change.count = counts[random.Below(counts.size())];
    change.fused =
        change.count == 1
            ? change.loops[0]
            : schedule->Fuse({change.loops.begin(), change.loops.begin() + change.count});
    if (!schedule->status().ok()) return std::nullopt;

    Trace mutant = schedule->trace();
    for (size_t at = origin == parallel ? origin : origin + 1; at < trace.size(); ++at) {
      change.Follow(mutant.emplace_back(trace[at]));
    }
    return mutant;
  }

  int64_t max_jobs_per_core_;
};

}  // namespace
}  // namespace search

std::unique_ptr<Mutator> MutateParallel(int64_t max_jobs_per_core) {
  return std::make_unique<search::Parallel>(max_jobs_per_core);
}

}  // namespace kdyno
