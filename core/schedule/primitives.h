// What each of Schedule's primitives does to a Plan. They refuse what they can see to be wrong;
// what depends on the plan as a whole is left to BuildLoops. After an error the plan is of no use.
#ifndef KDYNO_CORE_SCHEDULE_PRIMITIVES_H_
#define KDYNO_CORE_SCHEDULE_PRIMITIVES_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/schedule/plan.h"
#include "core/schedule/trace.h"

namespace kdyno::primitives {

// A step's operands, which have the types that its primitive takes, and no Sampled.
class Operands {
 public:
  explicit Operands(std::vector<Operand> values) : values_(std::move(values)) {}

  size_t size() const { return values_.size(); }
  const std::string& name(size_t i) const { return std::get<std::string>(values_[i]); }
  int64_t number(size_t i) const { return std::get<int64_t>(values_[i]); }

 private:
  std::vector<Operand> values_;
};

// The loops or the stage that a step made.
using Made = absl::StatusOr<std::vector<Operand>>;
inline Made Nothing() { return std::vector<Operand>(); }

// loop_primitives.cc
Made Split(Plan& plan, const Operands& operands);
Made SplitExact(Plan& plan, const Operands& operands);
Made Fuse(Plan& plan, const Operands& operands);
Made Reorder(Plan& plan, const Operands& operands);
Made Pack(Plan& plan, const Operands& operands);

// stage_primitives.cc
Made ComputeAt(Plan& plan, const Operands& operands);
Made StoreAt(Plan& plan, const Operands& operands);
Made Inline(Plan& plan, const Operands& operands);
Made CacheRead(Plan& plan, const Operands& operands);
Made CacheWrite(Plan& plan, const Operands& operands);
Made Rfactor(Plan& plan, const Operands& operands);
Made MakeUnsigned(Plan& plan, const Operands& operands);

// as_matmul.cc
Made AsMatmul(Plan& plan, const Operands& operands);

// attribute_primitives.cc
Made Unroll(Plan& plan, const Operands& operands);
Made Vectorize(Plan& plan, const Operands& operands);
Made Parallel(Plan& plan, const Operands& operands);
Made Bind(Plan& plan, const Operands& operands);
Made Prefetch(Plan& plan, const Operands& operands);
Made Tensorize(Plan& plan, const Operands& operands);
Made StorageAlign(Plan& plan, const Operands& operands);
Made Pragma(Plan& plan, const Operands& operands);

}  // namespace kdyno::primitives

#endif  // KDYNO_CORE_SCHEDULE_PRIMITIVES_H_
