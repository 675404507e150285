#include "core/search/model/cost_model.h"

#include <algorithm>

#include "core/base/status_macros.h"

namespace kdyno::search {
namespace {

constexpr size_t kFewestSamples = 6;
// Beyond this many, a workload's older samples are thinned out, so that training stays quick.
constexpr size_t kMostSamples = 1024;
// With fewer samples than this, a workload's best says little about what is fast.
constexpr double kTellingSamples = 8;

}  // namespace

void CostModel::Add(const std::string& workload, const Features& features, double seconds) {
  std::vector<Sample>& samples = samples_[workload];
  samples.push_back({features, seconds > 0 ? 1 / seconds : 0});
  ++added_;
  if (samples.size() <= kMostSamples) return;
  const double best = std::ranges::max(samples, {}, &Sample::throughput).throughput;
  std::vector<Sample> kept;
  for (size_t i = 0; i < samples.size(); ++i) {
    if (i % 2 == 0 || i > kMostSamples / 2 || samples[i].throughput == best) {
      kept.push_back(samples[i]);
    }
  }
  samples = std::move(kept);
}

absl::Status CostModel::Train() {
  // Training takes time in proportion to the samples, so it waits for a share of new ones.
  if (added_ < kFewestSamples || added_ <= learnt_ + std::min(learnt_, kMostSamples) / 10) {
    return absl::OkStatus();
  }
  std::vector<Features> rows;
  std::vector<float> labels;
  std::vector<float> weights;
  for (const auto& [workload, samples] : samples_) {
    const double best = std::ranges::max(samples, {}, &Sample::throughput).throughput;
    const double trust = std::min(1.0, samples.size() / kTellingSamples);
    for (const Sample& sample : samples) {
      const double share = best > 0 ? sample.throughput / best : 0;
      rows.push_back(sample.features);
      labels.push_back(share);
      // It matters more to rank the fast ones well than to know how slow the others are.
      weights.push_back(trust * (0.25 + 0.75 * share * share));
    }
  }
  KDYNO_ASSIGN_OR_RETURN(trees_, Trees::Fit(rows, labels, weights));
  learnt_ = added_;
  return absl::OkStatus();
}

}  // namespace kdyno::search
