#ifndef KDYNO_SERVER_RPC_WORKER_SERVICE_H_
#define KDYNO_SERVER_RPC_WORKER_SERVICE_H_

#include <chrono>
#include <deque>
#include <future>
#include <optional>
#include <utility>

#include "core/base/mutex.h"
#include "kdyno/v1/worker.grpc.pb.h"
#include "server/queue/queue.h"
#include "server/rpc/reply.h"

namespace kdyno {

using WorkStream = grpc::ServerReaderWriter<v1::WorkResponse, v1::WorkRequest>;

// Writes on a thread of its own, so that a slow worker holds up nobody else.
class StreamLink final : public WorkerLink {
 public:
  StreamLink(grpc::ServerContext& context, WorkStream& stream)
      : context_(context), writing_(std::async(std::launch::async, [this, &stream] {
          while (const std::optional<v1::WorkResponse> message = Next()) {
            if (!stream.Write(*message)) return;
          }
        })) {}

  ~StreamLink() override {
    {
      const MutexLock lock(mutex_);
      ending_ = true;
      changed_.NotifyAll();
    }
    // Only cancelling ends a write that the worker does not read, but it hides the call's status.
    if (writing_.wait_for(std::chrono::seconds(1)) != std::future_status::ready) Close();
    writing_.wait();
  }

  void Send(v1::WorkResponse message) override {
    const MutexLock lock(mutex_);
    outbox_.push_back(std::move(message));
    changed_.NotifyAll();
  }

  void Close() override { context_.TryCancel(); }

 private:
  std::optional<v1::WorkResponse> Next() {
    const MutexLock lock(mutex_);
    while (outbox_.empty() && !ending_) changed_.Wait(mutex_);
    if (ending_) return std::nullopt;
    v1::WorkResponse message = std::move(outbox_.front());
    outbox_.pop_front();
    return message;
  }

  grpc::ServerContext& context_;
  Mutex mutex_;
  CondVar changed_;
  std::deque<v1::WorkResponse> outbox_ ABSL_GUARDED_BY(mutex_);
  bool ending_ ABSL_GUARDED_BY(mutex_) = false;
  std::future<void> writing_;
};

class WorkerService final : public v1::WorkerService::Service {
 public:
  WorkerService(Gate& gate, Queue& queue) : gate_(gate), queue_(queue) {}

  grpc::Status Work(grpc::ServerContext* context, WorkStream* stream) override {
    return Serve(gate_, context, Gate::Need::kWorker, [&](const Gate::Pass& pass) -> absl::Status {
      StreamLink link(*context, *stream);
      KDYNO_ASSIGN_OR_RETURN(const LinkId id, queue_.Connect(link));
      absl::Status status;
      for (v1::WorkRequest message; status.ok() && stream->Read(&message);) {
        status = pass.check();
        if (status.ok()) status = queue_.Receive(id, message);
      }
      queue_.Disconnect(id, status.ok() ? "its connection ended" : status.message());
      return status;
    });
  }

 private:
  Gate& gate_;
  Queue& queue_;
};

}  // namespace kdyno

#endif  // KDYNO_SERVER_RPC_WORKER_SERVICE_H_
