#include "core/schedule/trace.h"

#include "absl/functional/overload.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace kdyno {
namespace {

std::string Join(const std::vector<Operand>& operands) {
  return absl::StrJoin(operands, ", ", [](std::string* text, const Operand& operand) {
    std::visit(
        absl::Overload{[&](Sampled sampled) { absl::StrAppend(text, "$", sampled.position); },
                       [&](const auto& value) { absl::StrAppend(text, value); }},
        operand);
  });
}

}  // namespace

std::string ToString(const Step& step) {
  return absl::StrCat(step.primitive, "(", Join(step.operands), ")");
}

std::string ToString(const Trace& trace) {
  std::string text;
  int64_t drawn = 0;
  for (const Step& step : trace) {
    if (step.decision.empty()) {
      absl::StrAppend(&text, ToString(step), "\n");
      continue;
    }
    std::vector<Operand> names(step.decision.size());
    for (Operand& name : names) name = Sampled{drawn++};
    absl::StrAppend(&text, Join(names), " = ", ToString(step), " -> ", Join(step.decision), "\n");
  }
  return text;
}

}  // namespace kdyno
