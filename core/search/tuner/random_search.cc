#include <utility>

#include "core/base/status_macros.h"
#include "core/search/space.h"
#include "core/search/tuner/proposer.h"

namespace kdyno::search {
namespace {

class RandomSearch final : public Proposer {
 public:
  explicit RandomSearch(Outset outset)
      : context_(std::move(outset.context)),
        machine_(std::move(outset.machine)),
        random_(outset.seed),
        taken_(std::move(outset.measured)) {}

  void Learn(const std::vector<Measured>&) override {}

  absl::StatusOr<std::vector<Candidate>> Propose(const Order& order) override {
    absl::StatusOr<std::vector<Candidate>> drawn = std::vector<Candidate>();
    order.compute([&] { drawn = Draw(order); });
    return drawn;
  }

 private:
  absl::StatusOr<std::vector<Candidate>> Draw(const Order& order) {
    const Computation& computation = context_.workload.computation;
    std::vector<Candidate> drawn;
    int fruitless = 0;
    while (drawn.size() < order.count && fruitless++ < kMostFruitlessAttempts &&
           !order.stop.stop_requested()) {
      // Evolution begins with the default too, so the two differ by their searching alone.
      KDYNO_ASSIGN_OR_RETURN(const Schedule schedule,
                             std::exchange(has_begun_, true)
                                 ? SampleSchedule(computation, context_.target, random_.Bits())
                                 : DefaultSchedule(computation, context_.target));
      std::optional<Candidate> candidate = Candidate::Of(schedule.trace(), computation, machine_);
      if (!candidate || !taken_.insert(candidate->program).second) continue;
      drawn.push_back(*std::move(candidate));
      fruitless = 0;
    }
    return drawn;
  }

  const TuneContext context_;
  const Machine machine_;
  Random random_;
  std::set<std::string> taken_;
  bool has_begun_ = false;
};

}  // namespace

std::unique_ptr<Proposer> MakeRandomSearch(Outset outset) {
  return std::make_unique<RandomSearch>(std::move(outset));
}

}  // namespace kdyno::search
