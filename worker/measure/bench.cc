#include "worker/measure/bench.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "absl/strings/str_cat.h"
#include "core/base/status_macros.h"
#include "core/runner/expected_tensor.h"
#include "core/runner/result.h"
#include "worker/sandbox/diagnosis.h"
#include "worker/sandbox/protocol.h"

namespace kdyno {
namespace {

uint64_t NextSerial() {
  static std::atomic<uint64_t> last = 0;
  return ++last;
}

}  // namespace

absl::StatusOr<std::shared_ptr<Bench>> Bench::Create(std::vector<TensorSpec> tensors,
                                                     Granularity granularity) {
  KDYNO_ASSIGN_OR_RETURN(std::unique_ptr<Arena> arena, Arena::Create(tensors, granularity));
  return std::shared_ptr<Bench>(new Bench(std::move(tensors), std::move(arena)));
}

Bench::Bench(std::vector<TensorSpec> tensors, std::unique_ptr<Arena> arena)
    : serial_(NextSerial()), tensors_(std::move(tensors)), arena_(std::move(arena)) {}

std::optional<Poison> Bench::PoisonOf(size_t tensor) const {
  if (tensors_[tensor].readable()) return std::nullopt;
  return Poison(tensors_[tensor].dtype, poison_round_);
}

void Bench::NoteStaged(const TensorValues& inputs, uint64_t poison_round) {
  staged_ = &inputs;
  poison_round_ = poison_round;
  summaries_.assign(tensors_.size(), std::nullopt);
}

void Bench::Stage(const TensorValues& inputs, uint64_t poison_round) {
  NoteStaged(inputs, poison_round);
  arena_->PaintRedZones();
  for (size_t t = 0; t < tensors_.size(); ++t) {
    if (const std::optional<Poison> poison = PoisonOf(t)) {
      poison->Fill(arena_->ElementsOf(t));
    } else {
      std::ranges::copy(inputs[t], arena_->ElementsOf(t).begin());
    }
  }
}

void Bench::Flush(size_t first) {
  for (size_t t = first; t < tensors_.size(); ++t) arena_->FlushFromCaches(t);
}

absl::Status Bench::RequireCleanCall(std::span<const TensorSpec> tensors,
                                     std::optional<uint64_t> checksum_at_return) const {
  uint64_t checksum = 0;
  for (size_t t = 0; t < tensors.size(); ++t) {
    const TensorSpec& tensor = tensors[t];
    if (const std::optional<int64_t> offset = arena_->FindRedZoneDamage(t)) {
      return CandidateFailure(v1::STATUS_BAD_WRITE,
                              "it wrote " + DescribeStrayAccess(tensor, *offset));
    }
    const std::string_view now = arena_->View(t);
    if (tensor.writable()) {
      if (checksum_at_return) checksum = AddToChecksum(checksum, now);
    } else if (Changed(t)) {
      const size_t offset = std::ranges::mismatch(now, (*staged_)[t]).in1 - now.begin();
      return CandidateFailure(
          v1::STATUS_BAD_WRITE,
          absl::StrCat("it changed ", tensor.Describe(offset / InfoOf(tensor.dtype).size),
                       ", which is an input: leave it alone, or pass it with --inout"));
    }
  }
  if (checksum_at_return && checksum != *checksum_at_return) {
    return CandidateFailure(v1::STATUS_WRONG_RESULT,
                            "its outputs changed after it returned: wait for its threads");
  }
  return absl::OkStatus();
}

absl::Status Bench::RequireExpected(std::span<const TensorSpec> tensors,
                                    const Expectations& expected) const {
  for (size_t t = 0; t < tensors.size(); ++t) {
    if (!expected[t] || summaries_[t]) continue;
    if (const auto wrong =
            FindWrongResult(tensors[t], arena_->View(t), *expected[t], PoisonOf(t))) {
      return CandidateFailure(*wrong);
    }
  }
  return absl::OkStatus();
}

size_t Bench::CountUnwritten(size_t tensor) const {
  if (const std::optional<Summary>& summary = summaries_[tensor]) return summary->unwritten;
  return PoisonOf(tensor)->CountIn(arena_->View(tensor));
}

bool Bench::Changed(size_t tensor) const {
  if (const std::optional<Summary>& summary = summaries_[tensor]) return summary->changed;
  return arena_->View(tensor) != (*staged_)[tensor];
}

TensorValues Bench::CopyOutputs() const {
  TensorValues outputs(tensors_.size());
  for (size_t t = 0; t < tensors_.size(); ++t) {
    if (tensors_[t].writable()) outputs[t] = arena_->View(t);
  }
  return outputs;
}

PeerVote::Ballot Bench::CopyChanges() const {
  PeerVote::Ballot ballot(tensors_.size());
  for (size_t t = 0; t < tensors_.size(); ++t) {
    if (!tensors_[t].readable() || Changed(t)) ballot[t] = arena_->View(t);
  }
  return ballot;
}

}  // namespace kdyno
