#include "server/tuning/board.h"

#include <algorithm>
#include <chrono>

#include "absl/strings/str_cat.h"
#include "server/queue/queue.h"
#include "server/store/tuning_store.h"

namespace kdyno {
namespace {

constexpr double kQuietSeconds = 0.1;

}  // namespace

int64_t CallOf(const v1::TuneResponse& message) {
  return message.has_mutate() ? message.mutate().call() : message.measure().call();
}

int64_t CallOf(const v1::TuneRequest& message) {
  return message.has_mutated() ? message.mutated().call() : message.measured().call();
}

void Board::Show(v1::Tuning tuning) {
  const MutexLock lock(mutex_);
  tuning_ = std::move(tuning);
  ++version_;
  changed_.NotifyAll();
}

bool Board::HasAnswerer() const {
  const MutexLock lock(mutex_);
  return answerer_ != 0;
}

std::optional<v1::MutateAnswer> Board::Ask(v1::MutateCall call, TimePoint deadline,
                                           const std::stop_token& stop) {
  const std::stop_callback wake(stop, [this] { Wake(); });
  const MutexLock lock(mutex_);
  if (answerer_ == 0 || overdue_ != 0) return std::nullopt;
  const int64_t id = ++last_id_;
  call.set_call(id);
  Call& open = calls_[id];
  *open.question.mutable_mutate() = std::move(call);
  changed_.NotifyAll();
  while (!open.answer && answerer_ != 0 && !stop.stop_requested()) {
    if (changed_.WaitUntil(mutex_, deadline)) continue;
    if (!open.answer && open.sent_to == answerer_) overdue_ = id;
    break;
  }
  const std::optional<v1::TuneRequest> answer = std::move(calls_.extract(id).mapped().answer);
  return answer ? std::optional(answer->mutated()) : std::nullopt;
}

std::optional<v1::MeasureAnswer> Board::Ask(v1::MeasureCall call, const std::stop_token& stop) {
  const std::stop_callback wake(stop, [this] { Wake(); });
  const MutexLock lock(mutex_);
  const int64_t id = ++last_id_;
  call.set_call(id);
  Call& open = calls_[id];
  *open.question.mutable_measure() = std::move(call);
  changed_.NotifyAll();
  while (!open.answer && !stop.stop_requested()) changed_.Wait(mutex_);
  const std::optional<v1::TuneRequest> answer = std::move(calls_.extract(id).mapped().answer);
  return answer ? std::optional(answer->measured()) : std::nullopt;
}

void Board::Close() {
  const MutexLock lock(mutex_);
  closed_ = true;
  changed_.NotifyAll();
}

void Board::Wake() {
  const MutexLock lock(mutex_);
  changed_.NotifyAll();
}

v1::Tuning Board::tuning() const {
  const MutexLock lock(mutex_);
  return tuning_;
}

v1::TuningState Board::state() const {
  const MutexLock lock(mutex_);
  return tuning_.state();
}

Board::Reader Board::NewReader() {
  const MutexLock lock(mutex_);
  return {.id = ++last_id_};
}

void Board::StartAnswering(int64_t reader) {
  const MutexLock lock(mutex_);
  answerer_ = reader;
  overdue_ = 0;
  changed_.NotifyAll();
}

void Board::StopAnswering(int64_t reader) {
  const MutexLock lock(mutex_);
  if (answerer_ == reader) answerer_ = 0;
  changed_.NotifyAll();
}

absl::StatusOr<std::optional<v1::TuneResponse>> Board::Next(Reader& reader, TimePoint deadline) {
  const MutexLock lock(mutex_);
  while (true) {
    const TimePoint now = std::chrono::steady_clock::now();
    const bool has_news = reader.version != version_;
    if (has_news && (now >= reader.quiet_until || IsDone(tuning_))) {
      reader = {reader.id, version_, After(now, kQuietSeconds), IsDone(tuning_)};
      v1::TuneResponse news;
      *news.mutable_tuning() = tuning_;
      return news;
    }
    if (closed_) return ShuttingDown();
    for (auto& [id, call] : calls_) {
      if (answerer_ != reader.id || call.answer) continue;
      if (std::exchange(call.sent_to, reader.id) != reader.id) return call.question;
    }
    if (now >= deadline) return std::nullopt;
    changed_.WaitUntil(mutex_, has_news ? std::min(deadline, reader.quiet_until) : deadline);
  }
}

absl::Status Board::Answer(const v1::TuneRequest& answer) {
  if (!answer.has_mutated() && !answer.has_measured()) {
    return absl::InvalidArgumentError("every message after the first must be an answer");
  }
  const int64_t id = CallOf(answer);
  const MutexLock lock(mutex_);
  if (id == overdue_) overdue_ = 0;
  const auto open = calls_.find(id);
  if (open == calls_.end() || open->second.answer) return absl::OkStatus();
  if (open->second.question.has_mutate() != answer.has_mutated()) {
    return absl::InvalidArgumentError(
        absl::StrCat("call ", id, " asked for the other kind of answer"));
  }
  open->second.answer = answer;
  changed_.NotifyAll();
  return absl::OkStatus();
}

}  // namespace kdyno
