// The state of a Schedule: each stage with its loops, its location and its layout.
#ifndef KDYNO_CORE_SCHEDULE_PLAN_H_
#define KDYNO_CORE_SCHEDULE_PLAN_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "core/op/computation.h"
#include "core/schedule/iter_var_attr.h"

namespace kdyno {

// An axis, or a variable that Split or Fuse made. Its extent follows from its stage's location.
struct IterVar {
  std::string name;
  bool reduces = false;
  IterVarAttr attr;
};

// `whole` counts through `parts` as a number does through its digits.
struct Relation {
  std::string whole;
  std::vector<std::string> parts;
  // For a split, the sizes of all parts but the first. For a fusion, empty.
  std::vector<int64_t> sizes;
  bool exact = false;  // A size is kept even if there are fewer iterations.

  bool is_split() const { return !sizes.empty(); }
};

struct StagePlan {
  explicit StagePlan(Stage definition);

  const std::string& name() const { return stage.name; }
  std::string Qualify(std::string_view var) const { return absl::StrCat(name(), ".", var); }

  // `name` is among `vars`.
  IterVar& var(std::string_view name);
  const IterVar& var(std::string_view name) const;

  // Where its buffer is allocated, in the form of `location`.
  std::string BufferLocation() const {
    return storage.empty() ? location : storage == "root" ? "" : storage;
  }

  // The variables that its buffer's dimensions stand for.
  std::vector<std::string> Dimensions() const;

  Stage stage;
  // Where its reduction has terms. Rfactor leaves the tail of a split here.
  Conditions domain;

  std::vector<IterVar> vars;
  std::vector<Relation> relations;  // In the order made.
  std::vector<std::string> loops;   // The variables not yet split or fused, outermost first.

  std::string location;             // Another stage's loop, or empty for the root.
  std::string storage;              // The same for its buffer, or "root". Empty means `location`.
  std::vector<std::string> packed;  // Empty unless Pack has set its dimensions.
};

struct Plan {
  explicit Plan(const Computation& computation);

  // Positions in `stages`, and in that stage's `loops`.
  struct Place {
    size_t stage;
    size_t loop;
  };

  // Each error lists what there is.
  absl::StatusOr<size_t> FindStage(std::string_view name) const;
  absl::StatusOr<Place> FindLoop(std::string_view loop) const;
  absl::StatusOr<Tensor> FindTensor(std::string_view name) const;

  IterVar& var(Place place);
  const IterVar& var(Place place) const;
  bool IsOutput(std::string_view stage) const;
  std::vector<size_t> ReadersOf(std::string_view tensor) const;

  std::vector<Tensor> inputs;
  std::vector<StagePlan> stages;  // Each reads only those before it.
  std::vector<std::string> outputs;
};

// How many tiles of `size` cover `extent`.
constexpr int64_t DivideUp(int64_t extent, int64_t size) { return (extent + size - 1) / size; }

// The error for a step that is not legal.
template <typename... Parts>
absl::Status Refusal(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

}  // namespace kdyno

#endif  // KDYNO_CORE_SCHEDULE_PLAN_H_
