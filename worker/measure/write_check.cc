#include "worker/measure/write_check.h"

#include "absl/strings/str_cat.h"
#include "core/base/status_macros.h"
#include "core/runner/result.h"

namespace kdyno {

WriteCheck::WriteCheck(std::span<const TensorSpec> tensors) : tensors_(tensors) {
  for (const TensorSpec& tensor : tensors) {
    unspecified_[tensor.argument] = tensor.role == v1::ROLE_UNSPECIFIED && tensor.elements() > 0;
    // An empty tensor may be the output, and then there is nothing to write.
    has_known_output_ |= tensor.writable() && !unspecified_[tensor.argument];
  }
}

absl::Status WriteCheck::Inspect(const Bench& bench, bool stored, const Expectations& expected) {
  for (size_t t = 0; t < tensors_.size(); ++t) {
    if (expected[t]) {
      unspecified_[tensors_[t].argument] = false;
    } else if (tensors_[t].role == v1::ROLE_OUT) {
      KDYNO_RETURN_IF_ERROR(InspectOutput(bench, t));
    }
  }
  if (unspecified_.none()) return absl::OkStatus();
  if (probed_) return InspectUnspecified(bench);
  probed_ = true;
  stored_in_probe_ = stored;
  for (size_t t = 0; t < tensors_.size(); ++t) {
    const int argument = tensors_[t].argument;
    changed_in_probe_[argument] = unspecified_[argument] && bench.Changed(t);
  }
  return absl::OkStatus();
}

absl::Status WriteCheck::InspectOutput(const Bench& bench, size_t t) {
  const TensorSpec& tensor = tensors_[t];
  const size_t unwritten = bench.CountUnwritten(t);
  const bool again = unwritten_last_time_[tensor.argument];
  unwritten_last_time_[tensor.argument] = unwritten > 0;
  // A narrow value may equal one poison by chance, but not two in a row.
  if (unwritten == 0 || (InfoOf(tensor.dtype).size < 4 && !again)) return absl::OkStatus();
  if (unwritten == tensor.elements()) {
    return CandidateFailure(
        v1::STATUS_WRONG_RESULT,
        absl::StrCat("argument ", tensor.argument,
                     " is an output, but a call never wrote it, or read it first: outputs "
                     "start as poison, not as zeros. If it adds to it, pass it with --inout"));
  }
  if (InfoOf(tensor.dtype).size >= 4 || unwritten > 4 + tensor.elements() / 16) {
    caveat_ = absl::StrCat(unwritten, " of ", tensor.elements(), " elements of argument ",
                           tensor.argument, " were not written: check its shape and dtype");
  }
  return absl::OkStatus();
}

absl::Status WriteCheck::InspectUnspecified(const Bench& bench) const {
  bool should_change = !stored_in_probe_ && !has_known_output_;
  for (size_t t = 0; t < tensors_.size(); ++t) {
    const TensorSpec& tensor = tensors_[t];
    if (!unspecified_[tensor.argument]) continue;
    if (bench.Changed(t)) return absl::OkStatus();
    // A few integers may be given the very values that they had.
    should_change |=
        changed_in_probe_[tensor.argument] && (IsFloat(tensor.dtype) || tensor.elements() >= 64);
  }
  if (!should_change) return absl::OkStatus();
  return CandidateFailure(v1::STATUS_WRONG_RESULT,
                          stored_in_probe_
                              ? "it wrote its output on the first call, and not on a later one"
                              : "it never writes any of its arguments");
}

}  // namespace kdyno
