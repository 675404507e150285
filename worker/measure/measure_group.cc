#include "worker/measure/measure_group.h"

#include <algorithm>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "core/base/status_macros.h"
#include "core/runner/result.h"
#include "worker/measure/candidate.h"
#include "worker/measure/prepare_fixture.h"
#include "worker/measure/timing.h"

namespace kdyno {
namespace {

// The inputs of a group that have one fixture and one timing method, and so are measured together.
struct Family {
  std::string fixture_key;
  v1::Timing::MethodCase method;
  std::vector<size_t> members;
};

std::string_view NameOf(v1::Timing::MethodCase method) {
  return method == v1::Timing::kFixed    ? "fixed"
         : method == v1::Timing::kPaired ? "paired"
                                         : "adaptive";
}

class GroupMeasurement {
 public:
  GroupMeasurement(std::span<const RunnerInput> inputs, const GroupContext& context)
      : inputs_(inputs), context_(context), results_(inputs.size()) {}

  absl::StatusOr<std::vector<RunnerResult>> Run() && {
    std::map<std::pair<std::string, v1::Timing::MethodCase>, std::vector<size_t>> families;
    for (size_t i = 0; i < inputs_.size(); ++i) {
      if (const std::string& error = inputs_[i].kernel().build().error(); !error.empty()) {
        results_[i] = FailedResult(v1::STATUS_BUILD_ERROR, error);
      } else {
        families[{FixtureKey(inputs_[i]), inputs_[i].timing().method_case()}].push_back(i);
      }
    }
    for (const auto& [key, members] : families)
      KDYNO_RETURN_IF_ERROR(Measure({key.first, key.second, members}));
    for (RunnerResult& result : results_) {
      // Every result of a simulator says so, and only a sound kernel's has counts.
      if (is_exact() && result.status() != v1::STATUS_OK) result.mutable_simulation()->Clear();
    }
    return std::move(results_);
  }

 private:
  absl::StatusOr<std::shared_ptr<const Fixture>> FixtureOf(const Family& family) const {
    if (auto cached = context_.fixtures->Find(family.fixture_key)) return cached;
    KDYNO_ASSIGN_OR_RETURN(
        Fixture built,
        PrepareFixture(inputs_[family.members[0]], *context_.rig, context_.artifact_folder,
                       context_.machine_bytes,
                       [&] { return std::ranges::all_of(family.members, context_.cancelled); }));
    auto fixture = std::make_shared<const Fixture>(std::move(built));
    context_.fixtures->Insert(family.fixture_key, fixture);
    return fixture;
  }

  bool is_exact() const { return context_.rig->steadiness() == Steadiness::kExact; }

  // Returns a comparison for a pair of which neither fails.
  absl::StatusOr<std::optional<v1::Comparison>> Time(v1::Timing::MethodCase method,
                                                     Candidates candidates,
                                                     const Fixture& fixture) const {
    const bool is_pair = method == v1::Timing::kPaired && candidates.size() == 2;
    std::optional<v1::Comparison> comparison;
    if (is_exact()) {
      KDYNO_RETURN_IF_ERROR(TimeExactly(candidates, fixture));
      return is_pair ? CompareExactly(*candidates[0], *candidates[1]) : std::nullopt;
    }
    if (is_pair) {
      KDYNO_ASSIGN_OR_RETURN(comparison, TimePaired(*candidates[0], *candidates[1]));
    }
    if (method == v1::Timing::kFixed) {
      KDYNO_RETURN_IF_ERROR(TimeFixed(candidates, fixture));
    } else if (!comparison) {
      // Also for one of a pair whose partner failed.
      KDYNO_RETURN_IF_ERROR(TimeAdaptively(candidates, fixture, context_.waiting_bytes));
    }
    return comparison;
  }

  absl::Status Measure(const Family& family) {
    const absl::StatusOr<std::shared_ptr<const Fixture>> fixture = FixtureOf(family);
    if (!fixture.ok()) {
      KDYNO_ASSIGN_OR_RETURN(const RunnerResult failure, ResultOf(fixture.status()));
      for (const size_t member : family.members) results_[member] = failure;
      return absl::OkStatus();
    }

    std::deque<Candidate> owned;
    std::vector<Candidate*> candidates;
    candidates.reserve(family.members.size());
    for (const size_t member : family.members) {
      candidates.push_back(
          &owned.emplace_back(inputs_[member], **fixture, *context_.rig,
                              [this, member] { return context_.cancelled(member); }));
    }
    KDYNO_ASSIGN_OR_RETURN(const std::optional<v1::Comparison> comparison,
                           Time(family.method, candidates, **fixture));

    for (size_t i = 0; i < candidates.size(); ++i) {
      RunnerResult& result = results_[family.members[i]];
      KDYNO_ASSIGN_OR_RETURN(result, candidates[i]->Finish());
      result.mutable_method()->set_timing(is_exact() ? "counted" : NameOf(family.method));
      result.mutable_method()->set_cold(!is_exact() && candidates[i]->input().timing().cold());
    }
    if (comparison) *results_[family.members[1]].mutable_comparison() = *comparison;
    return absl::OkStatus();
  }

  const std::span<const RunnerInput> inputs_;
  const GroupContext& context_;
  std::vector<RunnerResult> results_;
};

}  // namespace

absl::StatusOr<std::vector<RunnerResult>> MeasureGroup(std::span<const RunnerInput> inputs,
                                                       const GroupContext& context) {
  return GroupMeasurement(inputs, context).Run();
}

}  // namespace kdyno
