#include "server/queue/queue_runner.h"

#include <mutex>

#include "core/base/status_macros.h"
#include "server/queue/queue.h"

namespace kdyno {
namespace {

class QueueFuture final : public RunnerFuture {
 public:
  QueueFuture(std::weak_ptr<Queue> queue, Ids id, std::shared_ptr<Watch> watch)
      : queue_(std::move(queue)), id_(std::move(id)), watch_(std::move(watch)) {}

  bool Done() const override { return watch_->over(); }

  absl::StatusOr<RunnerResult> Result() const override {
    std::call_once(fetched_, [this] { result_ = Fetch(); });
    return result_;
  }

  // The queue keeps trying a cancellation that it could not store.
  void Cancel() override {
    if (const std::shared_ptr<Queue> queue = queue_.lock()) queue->Cancel(id_).IgnoreError();
  }

 private:
  absl::StatusOr<RunnerResult> Fetch() const {
    watch_->Wait();
    const std::shared_ptr<Queue> queue = queue_.lock();
    if (queue == nullptr) return ShuttingDown();
    KDYNO_ASSIGN_OR_RETURN(const FutureList done, queue->Collect(*watch_));
    KDYNO_RET_CHECK(done.size() == 1);
    return done[0].result();
  }

  const std::weak_ptr<Queue> queue_;
  const Ids id_;
  const std::shared_ptr<Watch> watch_;
  mutable std::once_flag fetched_;
  mutable absl::StatusOr<RunnerResult> result_;
};

}  // namespace

absl::StatusOr<RunnerFutures> QueueRunner::Run(std::span<const RunnerInput> inputs) {
  v1::RunRequest request;
  request.mutable_inputs()->Assign(inputs.begin(), inputs.end());
  KDYNO_ASSIGN_OR_RETURN(const v1::RunResponse response, queue_->RunInternal(request, owner_));
  RunnerFutures futures;
  for (const v1::RunnerFuture& future : response.futures()) {
    Ids id;
    *id.Add() = future.id();
    KDYNO_ASSIGN_OR_RETURN(std::shared_ptr<Watch> watch, queue_->StartWatch(id));
    futures.push_back(std::make_shared<QueueFuture>(queue_, std::move(id), std::move(watch)));
  }
  return futures;
}

}  // namespace kdyno
