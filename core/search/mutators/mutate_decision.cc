// The mutators that change a decision, and leave the steps as they are.
#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "core/schedule/sampling.h"
#include "core/search/mutators/built_in.h"
#include "core/search/mutators/decisions.h"
#include "core/search/mutators/guessing_mutator.h"

namespace kdyno {
namespace search {
namespace {

template <typename T>
const T& OneOf(const std::vector<T>& values, Random& random) {
  return values[random.Below(values.size())];
}

bool IsCategory(const Step& step) { return step.primitive == "sample_category"; }

// Nothing if a number of the step is itself drawn, or there is no other value.
std::optional<int64_t> OtherCategory(const Step& step, Random& random) {
  std::vector<int64_t> values;
  std::vector<int64_t> weights;
  for (size_t i = 0; i < step.operands.size(); i += 2) {
    const auto* value = std::get_if<int64_t>(&step.operands[i]);
    const auto* weight = std::get_if<int64_t>(&step.operands[i + 1]);
    if (!value || !weight || step.decision[0] == Operand(*value)) continue;
    values.push_back(*value);
    // Flatter than a fresh draw: the weights are a guess, which measurements may overrule.
    weights.push_back(std::llround(8 * std::sqrt(*weight)));
  }
  if (values.empty()) return std::nullopt;
  return values[random.Weighted(weights)];
}

int64_t LimitOf(const Trace& trace, const Decision& decision) {
  const auto* limit = std::get_if<int64_t>(&trace[decision.step].operands[decision.position + 1]);
  return limit ? *limit : decision.NumberIn(trace);
}

// Changes one of the decisions that have a use.
template <typename Self, Use kUse>
class DecisionMutator : public GuessingMutator {
  DecisionMutator() = default;
  friend Self;

 public:
  absl::Status InitializeWithTuneContext(const TuneContext& context) final {
    finder_ = {};
    return GuessingMutator::InitializeWithTuneContext(context);
  }

  std::optional<Trace> Guess(const Trace& trace, Random& random) final {
    const std::vector<Decision> all = finder_.Find(context().workload.computation, trace, kUse);
    if (all.empty()) return std::nullopt;
    Trace mutant = trace;
    Change(OneOf(all, random), all, mutant, random);
    return mutant == trace ? std::nullopt : std::optional(std::move(mutant));
  }

  std::unique_ptr<Mutator> Clone() const final {
    return std::make_unique<Self>(static_cast<const Self&>(*this));
  }

 protected:
  virtual void Change(const Decision& chosen, const std::vector<Decision>& all, Trace& trace,
                      Random& random) const = 0;

  // To another category, or to half or twice the size.
  static void HalveOrDouble(const Decision& chosen, Trace& trace, Random& random) {
    const int64_t old = chosen.NumberIn(trace);
    chosen.In(trace) = IsCategory(trace[chosen.step])
                           ? OtherCategory(trace[chosen.step], random).value_or(old)
                       : random.Below(2) ? DivideUp(old, 2)
                                         : old + std::min(old, LimitOf(trace, chosen) - old);
  }

 private:
  DecisionFinder finder_;
};

class TileSize final : public DecisionMutator<TileSize, Use::kTileSize> {
 public:
  std::string AsString() const override { return "MutateTileSize"; }

 private:
  void Change(const Decision& chosen, const std::vector<Decision>& all, Trace& trace,
              Random& random) const override {
    if (IsCategory(trace[chosen.step])) return HalveOrDouble(chosen, trace, random);
    const Decision& other = OneOf(all, random);
    if (other.step == chosen.step && other.position != chosen.position &&
        MoveFactor(chosen, other, trace, random)) {
      return;
    }
    const int64_t rest = ExtentLeftFor(chosen, trace);
    const int64_t most = std::min(LimitOf(trace, chosen), rest);
    chosen.In(trace) = std::clamp<int64_t>(
        SizeNear(std::min(chosen.NumberIn(trace), most), rest, random), 1, most);
  }

  // Keeps their product, and so the levels outside them.
  static bool MoveFactor(const Decision& from, const Decision& to, Trace& trace, Random& random) {
    std::vector<int64_t> factors;
    for (int64_t factor = 2; factor <= 8; ++factor) {
      if (from.NumberIn(trace) % factor == 0 && to.NumberIn(trace) <= LimitOf(trace, to) / factor) {
        factors.push_back(factor);
      }
    }
    if (factors.empty()) return false;
    const int64_t factor = OneOf(factors, random);
    from.In(trace) = from.NumberIn(trace) / factor;
    to.In(trace) = to.NumberIn(trace) * factor;
    return true;
  }

  // How many tiles of the levels inside it cover the loop.
  int64_t ExtentLeftFor(const Decision& chosen, const Trace& trace) const {
    const Step& step = trace[chosen.step];
    const auto* loop = std::get_if<Loop>(&step.operands[0]);
    const absl::StatusOr<Schedule> before = ReplayUpTo(trace, chosen.step);
    if (!loop || !before.ok()) return chosen.NumberIn(trace);
    int64_t extent = before->ExtentOf(*loop);
    for (size_t i = chosen.position + 1; i < step.decision.size(); ++i) {
      extent = DivideUp(extent, std::min(extent, std::get<int64_t>(step.decision[i])));
    }
    return extent;
  }

  // Mostly evened out, so that the last tile is nearly full. A long size becomes a multiple of
  // eight, which the loops inside it then divide.
  static int64_t SizeNear(int64_t size, int64_t extent, Random& random) {
    constexpr int64_t kRound = 8;
    const bool grows = size == 1 || (size < extent && random.Below(2));
    const int64_t sixths = OneOf<int64_t>({7, 8, 9, 12, 12, 18, 24}, random);
    int64_t near = grows ? DivideUp(size * sixths, 6) : std::max<int64_t>(1, size * 6 / sixths);
    if (random.Below(4) > 0) {
      int64_t tiles = DivideUp(extent, near);
      if (tiles == DivideUp(extent, size)) tiles = std::max<int64_t>(1, tiles + (grows ? -1 : 1));
      near = DivideUp(extent, tiles);
    }
    return near > 4 * kRound ? DivideUp(near, kRound) * kRound : near;
  }
};

class Unroll final : public DecisionMutator<Unroll, Use::kUnroll> {
 public:
  std::string AsString() const override { return "MutateUnroll"; }

 private:
  void Change(const Decision& chosen, const std::vector<Decision>&, Trace& trace,
              Random& random) const override {
    HalveOrDouble(chosen, trace, random);
  }
};

class ThreadBinding final : public DecisionMutator<ThreadBinding, Use::kThreads> {
 public:
  std::string AsString() const override { return "MutateThreadBinding"; }

 private:
  void Change(const Decision& chosen, const std::vector<Decision>& all, Trace& trace,
              Random& random) const override {
    const int64_t old = chosen.NumberIn(trace);
    if (IsCategory(trace[chosen.step])) {
      HalveOrDouble(chosen, trace, random);
    } else {
      // Powers of two fill their warps.
      chosen.In(trace) = int64_t{1}
                         << random.Below(std::bit_width<uint64_t>(LimitOf(trace, chosen)));
    }
    double threads = 1;
    for (const Decision& decision : all) {
      if (StageOf(decision, trace) == StageOf(chosen, trace)) threads *= decision.NumberIn(trace);
    }
    if (threads > context().target.GetInt("max_threads_per_block").value_or(1024)) {
      chosen.In(trace) = old;
    }
  }

  // That of the first split which it sizes.
  static std::string StageOf(const Decision& decision, const Trace& trace) {
    Sampled sampled = {static_cast<int64_t>(decision.position)};
    for (size_t i = 0; i < decision.step; ++i) sampled.position += trace[i].decision.size();
    for (const Step& step : trace) {
      if (!IsSplit(step) || std::ranges::count(step.operands, Operand(sampled)) == 0) {
        continue;
      }
      if (const auto* loop = std::get_if<Loop>(&step.operands[0])) {
        return loop->substr(0, loop->find('.'));
      }
    }
    return "";
  }
};

class ComputeLocation final : public DecisionMutator<ComputeLocation, Use::kLocation> {
 public:
  std::string AsString() const override { return "MutateComputeLocation"; }

 private:
  void Change(const Decision& chosen, const std::vector<Decision>&, Trace& trace,
              Random& random) const override {
    const auto* stage = std::get_if<std::string>(&trace[chosen.step].operands[0]);
    const absl::StatusOr<Schedule> before = ReplayUpTo(trace, chosen.step);
    if (!stage || !before.ok()) return;
    std::vector<std::string> locations = primitives::LegalLocations(before->plan(), *stage);
    std::erase(locations, std::get<std::string>(chosen.In(trace)));
    if (!locations.empty()) chosen.In(trace) = OneOf(locations, random);
  }
};

}  // namespace
}  // namespace search

std::unique_ptr<Mutator> MutateTileSize() { return std::make_unique<search::TileSize>(); }
std::unique_ptr<Mutator> MutateUnroll() { return std::make_unique<search::Unroll>(); }
std::unique_ptr<Mutator> MutateThreadBinding() { return std::make_unique<search::ThreadBinding>(); }
std::unique_ptr<Mutator> MutateComputeLocation() {
  return std::make_unique<search::ComputeLocation>();
}

}  // namespace kdyno
