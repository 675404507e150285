#include "core/schedule/intrinsic_match.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_join.h"
#include "core/base/status_macros.h"
#include "core/schedule/plan.h"

namespace kdyno {
namespace {

std::string ExtentsOf(const std::vector<Var>& loops) {
  const auto append = [](std::string* text, const Var& var) { absl::StrAppend(text, var.extent); };
  return absl::StrCat("[", absl::StrJoin(loops, ", ", append), "]");
}

class Matcher {
 public:
  Matcher(const TensorIntrinsic& intrinsic, const InnerSum& sum,
          const std::map<std::string, Buffer>& buffers)
      : meaning_(intrinsic.meaning), by_warp_(intrinsic.by_warp), buffers_(buffers) {
    const Stage& stage = meaning_.stages[0];
    for (size_t i = 0; i < sum.loops.size(); ++i) loops_.emplace_back(stage.axes[i], sum.loops[i]);
    for (size_t i = 0; i < sum.reduction_loops.size(); ++i) {
      loops_.emplace_back(stage.reduction_axes[i], sum.reduction_loops[i]);
    }
  }

  absl::Status Match(const Expr& pattern, const Expr& actual) {
    absl::Status differs =
        Refusal("it has ", ToString(pattern), " in ", InfoOf(pattern.dtype()).name,
                " where the stage has ", ToString(actual), " in ", InfoOf(actual.dtype()).name);
    if (pattern.dtype() != actual.dtype()) return differs;
    if (pattern.As<Expr::Read>() && actual.As<Expr::Read>()) {
      return Match(*pattern.As<Expr::Read>(), *actual.As<Expr::Read>());
    }
    const auto* wanted = pattern.As<Expr::Apply>();
    const auto* found = actual.As<Expr::Apply>();
    if (!wanted || !found || wanted->primitive != found->primitive) return differs;
    absl::Status status = Match(wanted->operands, found->operands);
    if (status.ok() || wanted->primitive != Primitive::kMul) return status;
    return Match(wanted->operands, {found->operands[1], found->operands[0]}).ok() ? absl::OkStatus()
                                                                                  : status;
  }

  // Each loop must step through the buffer as the intrinsic's own does through its operand. For
  // a warp, it need only leave the same operands alone.
  absl::Status Match(const Expr::Read& pattern, const Expr::Read& actual) {
    const std::vector<Tensor> operands = meaning_.Arguments();
    const Tensor& operand = *std::ranges::find(operands, pattern.tensor, &Tensor::name);
    const Index wanted = Flatten(pattern.subscripts, DenseStrides(operand.shape));
    const Index found = buffers_.at(actual.tensor).Offset(actual.subscripts);
    Substitution first;
    for (const auto& [axis, loop] : loops_) {
      const int64_t stride = *wanted.StrideOf(axis.name);
      if (by_warp_ && stride != 0) continue;
      if (found.StrideOf(loop.name) != stride) {
        return Refusal("it needs ", loop.name, " to step through ", actual.tensor, " by ", stride,
                       " elements; cache_read and pack can arrange that");
      }
      first[loop.name] = 0;
    }
    operands_[pattern.tensor] = Substitute(actual, first);
    return absl::OkStatus();
  }

  const Expr::Read& operand(const std::string& name) const { return operands_.at(name); }

 private:
  absl::Status Match(const std::vector<Expr>& patterns, const std::vector<Expr>& actuals) {
    for (size_t i = 0; i < patterns.size(); ++i) {
      KDYNO_RETURN_IF_ERROR(Match(patterns[i], actuals[i]));
    }
    return absl::OkStatus();
  }

  const Computation& meaning_;
  const bool by_warp_;
  const std::map<std::string, Buffer>& buffers_;
  std::vector<std::pair<Var, Var>> loops_;  // The intrinsic's, each with the stage's.
  std::map<std::string, Expr::Read> operands_;
};

}  // namespace

absl::StatusOr<IntrinsicCall> MatchIntrinsic(const TensorIntrinsic& intrinsic, const InnerSum& sum,
                                             const std::map<std::string, Buffer>& buffers) {
  const Stage& stage = intrinsic.meaning.stages[0];
  if (!std::ranges::equal(stage.axes, sum.loops, {}, &Var::extent, &Var::extent) ||
      !std::ranges::equal(stage.reduction_axes, sum.reduction_loops, {}, &Var::extent,
                          &Var::extent)) {
    return Refusal("it makes ", ExtentsOf(stage.axes), " sums of ", ExtentsOf(stage.reduction_axes),
                   " terms, and the loops make ", ExtentsOf(sum.loops), " of ",
                   ExtentsOf(sum.reduction_loops));
  }
  Matcher matcher(intrinsic, sum, buffers);
  KDYNO_RETURN_IF_ERROR(matcher.Match(stage.value, sum.term));
  KDYNO_RETURN_IF_ERROR(
      matcher.Match(Expr::Read{stage.name, {stage.axes.begin(), stage.axes.end()}}, sum.element));
  IntrinsicCall call{.intrinsic = intrinsic.name};
  for (const Tensor& operand : intrinsic.meaning.Arguments()) {
    call.operands.push_back(matcher.operand(operand.name));
  }
  if (intrinsic.by_warp) call.axes = {sum.loops[0], sum.loops[1], sum.reduction_loops[0]};
  return call;
}

}  // namespace kdyno
