// What the primitives that rewrite stages have in common.
#ifndef KDYNO_CORE_SCHEDULE_STAGE_EDITS_H_
#define KDYNO_CORE_SCHEDULE_STAGE_EDITS_H_

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "core/schedule/plan.h"

namespace kdyno::primitives {

// One that no tensor has.
std::string FreshName(const Plan& plan, std::string_view stem, std::string_view suffix);

Expr ReadOf(const Tensor& tensor, const std::vector<Var>& axes);

// What is cast, or null.
const Expr* AsCast(const Expr& expr);

// Leaves `kept` as the stage's only reduction axis, or none. Its other loops stay as they are.
absl::Status DropReductionLoops(StagePlan& stage, const std::optional<Var>& kept);

bool Uses(const Expr& value, const Conditions& domain, const Var& axis);

}  // namespace kdyno::primitives

#endif  // KDYNO_CORE_SCHEDULE_STAGE_EDITS_H_
