// Each round breeds from the fastest so far and from the most promising, draws afresh from the
// search space, and has the cost model choose among the lot.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <deque>
#include <functional>
#include <unordered_set>
#include <utility>

#include "core/base/status_macros.h"
#include "core/search/space.h"
#include "core/search/tuner/breeder.h"
#include "core/search/tuner/elite.h"
#include "core/search/tuner/memories.h"
#include "core/search/tuner/pool.h"
#include "core/search/tuner/proposer.h"

namespace kdyno::search {
namespace {

// Schedules looked at for each one that is proposed: with no time given, and at most.
constexpr size_t kLooks = 8;
constexpr size_t kMostLooks = 32;
constexpr size_t kGenerations = 3;
// Of the proposals, those that are drawn at random whatever the model says.
constexpr double kRandomShare = 0.08;

// So many of the pool's best are parents too.
constexpr size_t kPromising = 8;

// A mutant that does this many times the default's work is not worth the wait.
constexpr double kMostWork = 5;
// Nor is one that takes long to compile.
constexpr float kMostStatements = 1024;

// Tells how much of a round's effort is spent.
class Effort {
 public:
  Effort(const Order& order, size_t looks) : order_(order), looks_(looks) {}

  // Counts one more look, unless that share of the effort is spent.
  bool Look(double share) {
    const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - start_;
    if (order_.stop.stop_requested() || looked_ >= share * looks_ ||
        (order_.seconds > 0 && spent.count() >= share * order_.seconds)) {
      return false;
    }
    ++looked_;
    return true;
  }

 private:
  const Order& order_;
  const size_t looks_;
  size_t looked_ = 0;
  const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

class Evolution final : public Proposer {
 public:
  Evolution(Outset outset, Breeder breeder, CostModel& model)
      : outset_(std::move(outset)),
        breeder_(std::move(breeder)),
        model_(model),
        random_(outset_.seed),
        pool_(std::move(outset_.measured)) {}

  void Learn(const std::vector<Measured>& batch) override {
    for (const Measured& measured : batch) {
      model_.Add(KeyOf(outset_.context.workload), measured.candidate.features, measured.seconds);
    }
    elite_.AddBatch(batch);
  }

  absl::StatusOr<std::vector<Candidate>> Propose(const Order& order) override {
    std::vector<Candidate> chosen;
    absl::Status status;
    if (!default_) order.compute([&] { status = Begin(); });
    KDYNO_RETURN_IF_ERROR(status);
    for (; !starts_.empty() && chosen.size() < (order.count + 1) / 2; starts_.pop_front()) {
      if (pool_.Claim(starts_.front())) chosen.push_back(std::move(starts_.front()));
    }
    if (!default_ || chosen.size() == order.count) return chosen;

    KDYNO_ASSIGN_OR_RETURN(
        const std::vector<Breeder::UsersMutant> mutants,
        breeder_.AskUsers(
            kLooks * order.count, [&]() -> const Trace& { return Parent(); }, random_, order.stop));
    order.compute([&] { status = Choose(order, mutants, chosen); });
    KDYNO_RETURN_IF_ERROR(status);
    return chosen;
  }

 private:
  const Computation& computation() const { return outset_.context.workload.computation; }

  std::optional<Candidate> Lower(Trace trace) const {
    return Candidate::Of(std::move(trace), computation(), outset_.machine);
  }

  absl::Status Begin() {
    KDYNO_ASSIGN_OR_RETURN(const Schedule schedule,
                           DefaultSchedule(computation(), outset_.context.target));
    KDYNO_RETURN_IF_ERROR(
        WithContext(CheckFits(schedule, outset_.context.target), "the default schedule"));
    default_ = Lower(schedule.trace());
    starts_.push_back(*default_);
    memories_.emplace(outset_, random_);
    for (const Recalled& record : memories_->fastest()) {
      const absl::StatusOr<Schedule> recalled = Schedule::Replay(computation(), record.trace);
      if (recalled.ok()) elite_.Add(recalled->trace(), record.seconds);
    }
    for (const Trace& carried : memories_->WarmStarts(computation())) {
      std::optional<Candidate> start = Lower(carried);
      if (start && IsPlausible(*start)) starts_.push_back(*std::move(start));
    }
    return absl::OkStatus();
  }

  const Trace& Parent() { return elite_.empty() ? default_->trace : elite_.Choose(random_); }

  bool IsPlausible(const Candidate& candidate) const {
    const Features& usual = default_->features;
    return candidate.features.cycles <= kMostWork * usual.cycles &&
           candidate.features.statements <= std::max(kMostStatements, 2 * usual.statements);
  }

  std::optional<Candidate> Draw() {
    const absl::StatusOr<Schedule> schedule =
        SampleSchedule(computation(), outset_.context.target, random_.Bits());
    return schedule.ok() ? Lower(schedule->trace()) : std::nullopt;
  }

  // These add a candidate to the pool, and tell whether it was new.
  bool AddDraw() {
    std::optional<Candidate> drawn = Draw();
    return drawn && pool_.Add(*std::move(drawn));
  }

  bool AddMutant(const Trace& parent) {
    Trace guess = breeder_.Guess(parent, random_);
    if (!guessed_.insert(std::hash<std::string>()(ToString(guess))).second) return false;
    std::optional<Candidate> mutant = Lower(std::move(guess));
    return mutant && IsPlausible(*mutant) && pool_.Add(*std::move(mutant));
  }

  absl::Status AddUsers(const Breeder::UsersMutant& mutant) {
    const absl::StatusOr<Schedule> schedule = Schedule::Replay(computation(), mutant.trace);
    KDYNO_RETURN_IF_ERROR(WithContext(
        schedule.status(), absl::StrCat("mutator ", mutant.mutator, " gave an invalid trace")));
    if (auto candidate = Lower(schedule->trace()))
      pool_.Add(*std::move(candidate), /*from_user=*/true);
    return absl::OkStatus();
  }

  absl::Status Breed(const Order& order) {
    Effort effort(order, (order.seconds > 0 ? kMostLooks : kLooks) * order.count);
    while (effort.Look(0.5) && memories_->Teach(model_, outset_.machine)) continue;
    KDYNO_RETURN_IF_ERROR(model_.Train());
    // With nothing to rank by, it is no use to look at more than are wanted.
    if (!model_.trained()) return absl::OkStatus();
    for (size_t generation = 1; generation <= kGenerations; ++generation) {
      KDYNO_RETURN_IF_ERROR(pool_.Rank(model_, random_));
      const size_t promising = std::min(pool_.size(), kPromising);
      while (effort.Look(1.0 * generation / kGenerations)) {
        const int64_t source = random_.Below(4);
        source == 0                    ? AddDraw()
        : source == 1 && promising > 0 ? AddMutant(pool_[EarlyPosition(promising, random_)])
                                       : AddMutant(Parent());
      }
    }
    return absl::OkStatus();
  }

  // Looks ever further afield, until the pool has enough or the space seems to have no more.
  void Fill(size_t count, const std::stop_token& stop) {
    Trace wanderer = Parent();
    for (int fruitless = 0;
         pool_.size() < count && fruitless < kMostFruitlessAttempts && !stop.stop_requested();) {
      wanderer =
          random_.Below(fruitless / 16 + 1) == 0 ? Parent() : breeder_.Guess(wanderer, random_);
      const bool found = random_.Below(3) > 0 ? AddDraw() : AddMutant(wanderer);
      fruitless = found ? 0 : fruitless + 1;
    }
  }

  absl::Status Choose(const Order& order, const std::vector<Breeder::UsersMutant>& mutants,
                      std::vector<Candidate>& chosen) {
    for (const Breeder::UsersMutant& mutant : mutants) KDYNO_RETURN_IF_ERROR(AddUsers(mutant));
    // What was guessed in an earlier round may since have been dropped from the pool.
    guessed_.clear();
    KDYNO_RETURN_IF_ERROR(Breed(order));
    for (size_t i = chosen.size(); i < order.count; ++i) {
      if (random_.Uniform(0, 1) >= kRandomShare) continue;
      std::optional<Candidate> drawn = Draw();
      if (drawn && pool_.Claim(*drawn)) chosen.push_back(*std::move(drawn));
    }
    for (bool has_more = true; has_more && chosen.size() < order.count;) {
      const size_t count = order.count - chosen.size();
      Fill(count, order.stop);
      has_more = pool_.size() >= count;
      KDYNO_RETURN_IF_ERROR(pool_.Rank(model_, random_));
      const size_t from_users = std::ceil(breeder_.users_share() * count);
      for (Candidate& candidate : pool_.Take(count, from_users, random_)) {
        if (Schedule::Replay(computation(), candidate.trace).ok())
          chosen.push_back(std::move(candidate));
      }
    }
    return absl::OkStatus();
  }

  Outset outset_;
  Breeder breeder_;
  CostModel& model_;
  Random random_;
  Pool pool_;

  std::optional<Candidate> default_;
  std::optional<Memories> memories_;
  std::deque<Candidate> starts_;
  Elite elite_;
  std::unordered_set<size_t> guessed_;  // Hashes of this round's traces.
};

}  // namespace

absl::StatusOr<std::unique_ptr<Proposer>> MakeEvolution(Outset outset, const Mutators& mutators,
                                                        CostModel& model) {
  KDYNO_ASSIGN_OR_RETURN(Breeder breeder, Breeder::Create(mutators, outset.context));
  return std::make_unique<Evolution>(std::move(outset), std::move(breeder), model);
}

}  // namespace kdyno::search
