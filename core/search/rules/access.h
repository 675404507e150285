// How a stage moves through memory.
#ifndef KDYNO_CORE_SEARCH_RULES_ACCESS_H_
#define KDYNO_CORE_SEARCH_RULES_ACCESS_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "core/op/computation.h"
#include "core/schedule/plan.h"

namespace kdyno {

struct Access {
  Tensor tensor;
  std::vector<Index> subscripts;

  bool Uses(const Var& axis) const;
  // In elements. Empty if it varies.
  std::optional<int64_t> StrideOf(const Var& axis) const;
  // Whether a vector along `axis` is a single load, at least most of the time.
  bool FollowsMemory(const Var& axis) const;
  // The dimension whose subscript is just `axis`, if no other uses it.
  std::optional<size_t> DimensionOf(const Var& axis) const;
};

// Its reads, without repeats.
std::vector<Access> AccessesOf(const Plan& plan, const Stage& stage);

// Those with more than one iteration.
std::vector<Var> LongAxes(const std::vector<Var>& axes);

// The product of their extents.
double Iterations(const std::vector<Var>& axes);
inline double Iterations(const Stage& stage) {
  return Iterations(stage.axes) * Iterations(stage.reduction_axes);
}

// Whether `stage` reads `access` at the place of the element that it writes.
bool IsElementwise(const Stage& stage, const Access& access);

// Whether it copies a tensor where a guard holds, and so puts a border around it.
bool IsPadding(const Stage& stage);

// Whether every tensor that it reads moves with its last axis, as in a depthwise convolution.
bool IsStencil(const Plan& plan, const Stage& stage);
// The most terms of a stencil that are unrolled.
inline constexpr double kMostStencilTaps = 25;

// The widest dtype in its arithmetic, which sets how many lanes a vector has.
Dtype WidestDtype(const Stage& stage);

}  // namespace kdyno

#endif  // KDYNO_CORE_SEARCH_RULES_ACCESS_H_
