#ifndef KDYNO_CORE_SEARCH_MODEL_COST_MODEL_H_
#define KDYNO_CORE_SEARCH_MODEL_COST_MODEL_H_

#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "core/search/model/features.h"
#include "core/search/model/trees.h"

namespace kdyno::search {

// Predicts a program's throughput, as a share of its workload's best. Several workloads can share
// one, and learn from each other. Not thread-safe.
class CostModel {
 public:
  // `workload` is any name for it. A program that failed has no throughput, and its `seconds` is 0.
  void Add(const std::string& workload, const Features& features, double seconds);

  // Learns from what was added, once that is enough to matter.
  absl::Status Train();

  bool trained() const { return trees_.has_value(); }

  // Only once trained.
  absl::StatusOr<std::vector<float>> Predict(std::span<const Features> programs) const {
    return trees_->Predict(programs);
  }

 private:
  struct Sample {
    Features features;
    double throughput;
  };

  std::map<std::string, std::vector<Sample>> samples_;
  size_t added_ = 0;
  size_t learnt_ = 0;
  std::optional<Trees> trees_;
};

}  // namespace kdyno::search

#endif  // KDYNO_CORE_SEARCH_MODEL_COST_MODEL_H_
