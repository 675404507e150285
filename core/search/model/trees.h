#ifndef KDYNO_CORE_SEARCH_MODEL_TREES_H_
#define KDYNO_CORE_SEARCH_MODEL_TREES_H_

#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "core/search/model/features.h"

namespace kdyno::search {

// Regression by XGBoost, on the calling thread alone. The library is opened at the first fit, so
// that a program which never tunes pays nothing for it.
class Trees {
 public:
  // There is a label and a weight for each row, and at least one row.
  static absl::StatusOr<Trees> Fit(std::span<const Features> rows, std::span<const float> labels,
                                   std::span<const float> weights);

  absl::StatusOr<std::vector<float>> Predict(std::span<const Features> rows) const;

 private:
  using Handle = std::unique_ptr<void, int (*)(void*)>;

  explicit Trees(Handle booster) : booster_(std::move(booster)) {}

  Handle booster_;
};

}  // namespace kdyno::search

#endif  // KDYNO_CORE_SEARCH_MODEL_TREES_H_
