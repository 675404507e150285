#include "tests/property/random_schedule.h"

#include <algorithm>
#include <utility>

#include "core/base/status_macros.h"
#include "core/codegen/machine.h"
#include "core/search/space.h"

namespace kdyno {
namespace {

// Larger programs test no more, and take long to compile.
constexpr int64_t kMostStatements = 160;

int64_t SizeOf(const Schedule& schedule) {
  const Program program = *schedule.Lower();
  int64_t size = 0;
  for (const Statement& statement : program.body) size += ExpandedSize(statement);
  return size;
}

bool Lowers(const Schedule& schedule, const Machine& machine) {
  return machine.gpu ? schedule.Lower(*machine.gpu).ok() : schedule.status().ok();
}

class StepDrawer {
 public:
  StepDrawer(Schedule& schedule, bool for_gpu, Random& random)
      : s_(schedule), for_gpu_(for_gpu), random_(random) {}

  // It may well be refused.
  void Draw() {
    const StagePlan stage = Any(s_.plan().stages);
    const std::string& name = stage.name();
    std::vector<Loop> loops = s_.LoopsOf(name);
    if (loops.empty()) loops = {"none"};
    const size_t position = random_.Below(loops.size());
    const Loop loop = loops[position];
    const std::vector<const Expr::Read*> reads = ReadsOf(stage.stage.value);
    const std::string tensor = reads.empty() ? name : Any(reads)->tensor;

    const int64_t gpu = for_gpu_ ? 1 : 0;
    const int64_t weights[] = {8, 2, 3, 5, 9, 2, 2,      2, 2, 3, 3, 6, 2, 1 + 20 * gpu,
                               1, 1, 6, 1, 1, 1, 3 * gpu};
    switch (random_.Weighted(weights)) {
      case 0:
        s_.Split(loop, Size());
        return;
      case 1:
        s_.Split(loop, Size(), s_.SampleTileSizes(loop, {8}, {1 + random_.Below(8)})[0]);
        return;
      case 2:
        s_.Fuse({loop, loops[std::min(position + 1, loops.size() - 1)]});
        return;
      case 3:
        return s_.Reorder(Shuffled(loops));
      case 4:
        s_.ComputeAt(tensor, loop);
        if (random_.Below(3) > 0) return;
        return s_.StoreAt(tensor, Any<std::string>({"root", loops[random_.Below(position + 1)]}));
      case 5:
        return s_.Inline(name);
      case 6:
        s_.CacheRead(name, tensor, Any<std::optional<Dtype>>({{}, {}, Dtype::kF32, Dtype::kI32}));
        return;
      case 7:
        std::erase_if(loops, [&](const Loop& other) { return Reduces(other); });
        return s_.Pack(Shuffled(loops));
      case 8:
        s_.CacheWrite(name);
        return;
      case 9:
        s_.Rfactor(loop);
        return;
      case 10:
        return s_.Unroll(loop);
      case 11:
        std::rotate(loops.begin() + position, loops.begin() + position + 1, loops.end());
        s_.Reorder(loops);
        return s_.Vectorize(loop);
      case 12:
        return s_.Parallel(loop);
      case 13:
        return s_.Bind(loop,
                       Any<std::string>({"blockIdx.x", "blockIdx.y", "threadIdx.x", "threadIdx.x",
                                         "threadIdx.y", "threadIdx.z", "vthread"}));
      case 14:
        if (random_.Below(2) > 0) s_.Pragma(loop, std::string(kSpreadPrefetch), Size());
        return s_.Prefetch(loop, tensor, Size());
      case 15:
        return s_.StorageAlign(loop, 8, random_.Below(8));
      case 16:
        s_.MakeUnsigned(name, tensor);
        return;
      case 17:
        return s_.Pragma(loop, std::string(kAutoUnrollMaxStep), 4 * Size());
      case 18:
        s_.SplitExact(loop, Size());
        return;
      case 19:
        s_.AsMatmul(name, Size(), 4, 3);
        return;
      default:
        return s_.Pragma(loop, std::string(kPipelineStages), 2 + random_.Below(3));
    }
  }

 private:
  template <typename T>
  T Any(const std::vector<T>& values) {
    return values[random_.Below(values.size())];
  }

  int64_t Size() { return Any<int64_t>({1, 2, 2, 3, 3, 4, 4, 5, 6, 7, 8, 8, 13, 16, 32}); }

  bool Reduces(const Loop& loop) const {
    const absl::StatusOr<Plan::Place> place = s_.plan().FindLoop(loop);
    return place.ok() && Plan(s_.plan()).var(*place).reduces;
  }

  std::vector<Loop> Shuffled(std::vector<Loop> loops) {
    for (size_t i = loops.size(); i > 1; --i) std::swap(loops[i - 1], loops[random_.Below(i)]);
    return loops;
  }

  Schedule& s_;
  const bool for_gpu_;
  Random& random_;
};

// Draws some decisions anew, as a mutator would.
Schedule Upset(const Computation& computation, const Schedule& schedule, Random& random) {
  Trace trace = schedule.trace();
  for (Step& step : trace) {
    if (random.Below(3) == 0) step.decision.clear();
  }
  return Schedule::Replay(computation, trace, random.Bits()).value_or(schedule);
}

}  // namespace

absl::StatusOr<Schedule> RandomSchedule(const Computation& computation, const Target& target,
                                        Random& random) {
  KDYNO_ASSIGN_OR_RETURN(const Machine machine, Machine::Of(target));
  Schedule schedule(computation);
  int64_t attempts = random.Below(40);
  if (random.Below(3) == 0) {
    KDYNO_ASSIGN_OR_RETURN(schedule, random.Below(3) == 0
                                         ? DefaultSchedule(computation, target)
                                         : SampleSchedule(computation, target, random.Bits()));
    if (random.Below(2) == 0) return schedule;
    Schedule upset = Upset(computation, schedule, random);
    if (Lowers(upset, machine)) schedule = std::move(upset);
    attempts /= 4;
  }
  const int64_t most = std::max(kMostStatements, machine.gpu ? SizeOf(schedule) : 0);
  for (; attempts > 0; --attempts) {
    Schedule next = schedule;
    StepDrawer(next, machine.gpu.has_value(), random).Draw();
    if (Lowers(next, machine) && SizeOf(next) <= most) schedule = std::move(next);
  }
  return schedule;
}

}  // namespace kdyno
