#ifndef KDYNO_SERVER_RPC_RUNNER_SERVICE_H_
#define KDYNO_SERVER_RPC_RUNNER_SERVICE_H_

#include <chrono>
#include <memory>

#include "absl/cleanup/cleanup.h"
#include "core/base/status_macros.h"
#include "core/base/version.h"
#include "kdyno/v1/runner.grpc.pb.h"
#include "server/queue/queue.h"
#include "server/rpc/attachments.h"
#include "server/rpc/reply.h"

namespace kdyno {

class RunnerService final : public v1::RunnerService::Service {
 public:
  RunnerService(Gate& gate, Queue& queue, Attachments& attachments, bool embedded)
      : gate_(gate), queue_(queue), attachments_(attachments), embedded_(embedded) {}

  grpc::Status Run(grpc::ServerContext* context, const v1::RunRequest* request,
                   v1::RunResponse* response) override {
    return Serve(gate_, context, kClient, [&](const Gate::Pass& pass) {
      return Answer(queue_.Run(*request, pass.caller), response);
    });
  }

  grpc::Status Compare(grpc::ServerContext* context, const v1::CompareRequest* request,
                       v1::CompareResponse* response) override {
    return Serve(gate_, context, kClient, [&](const Gate::Pass& pass) {
      return Answer(queue_.Compare(*request, pass.caller), response);
    });
  }

  grpc::Status Poll(grpc::ServerContext* context, const v1::PollRequest* request,
                    v1::PollResponse* response) override {
    return Serve(gate_, context, kClient, [&](const Gate::Pass& pass) {
      return Answer(queue_.Poll(request->ids(), pass.caller), response->mutable_futures());
    });
  }

  grpc::Status Cancel(grpc::ServerContext* context, const v1::CancelRequest* request,
                      v1::CancelResponse* response) override {
    return Serve(gate_, context, kClient, [&](const Gate::Pass& pass) {
      KDYNO_RETURN_IF_ERROR(queue_.Cancel(request->ids(), pass.caller));
      return Answer(queue_.Poll(request->ids(), pass.caller), response->mutable_futures());
    });
  }

  grpc::Status ListBatches(grpc::ServerContext* context, const v1::ListBatchesRequest* request,
                           v1::ListBatchesResponse* response) override {
    return Serve(gate_, context, kClient, [&](const Gate::Pass& pass) {
      return Answer(queue_.ListBatches(*request, pass.caller), response);
    });
  }

  grpc::Status ListWorkers(grpc::ServerContext* context, const v1::ListWorkersRequest* request,
                           v1::ListWorkersResponse* response) override {
    return Serve(gate_, context, kClient,
                 [&](const Gate::Pass&) { return Answer(queue_.ListWorkers(*request), response); });
  }

  grpc::Status Watch(grpc::ServerContext* context, const v1::WatchRequest* request,
                     grpc::ServerWriter<v1::WatchResponse>* writer) override {
    return Serve(gate_, context, kClient, [&](const Gate::Pass& pass) {
      absl::Status status = SendWhenDone(*context, pass, request->ids(), *writer);
      // A shutdown drops calls too, but by then the queue has stopped and cancels nothing.
      if (absl::IsCancelled(status) && request->cancel_on_disconnect()) {
        queue_.Cancel(request->ids(), pass.caller).IgnoreError();
      }
      return status;
    });
  }

  grpc::Status Attach(grpc::ServerContext* context, const v1::AttachRequest*,
                      grpc::ServerWriter<v1::AttachResponse>* writer) override {
    return Serve(gate_, context, kClient,
                 [&](const Gate::Pass& pass) { return StayAttached(*context, pass, *writer); });
  }

 private:
  using enum Gate::Need;

  // A synchronous handler has to ask whether its caller is still there. Results do not wait for it.
  static constexpr std::chrono::milliseconds kCallerCheck{100};

  absl::Status SendWhenDone(const grpc::ServerContext& context, const Gate::Pass& pass,
                            const Ids& ids, grpc::ServerWriter<v1::WatchResponse>& writer) {
    KDYNO_ASSIGN_OR_RETURN(const std::shared_ptr<kdyno::Watch> watch,
                           queue_.StartWatch(ids, pass.caller));
    while (!watch->drained()) {
      watch->Wait(std::chrono::steady_clock::now() + kCallerCheck);
      KDYNO_RETURN_IF_ERROR(pass.check());
      v1::WatchResponse response;
      KDYNO_ASSIGN_OR_RETURN(*response.mutable_futures(), queue_.Collect(*watch));
      const bool gone =
          response.futures().empty() ? context.IsCancelled() : !writer.Write(response);
      if (gone) return CallerLeft();
    }
    return absl::OkStatus();
  }

  absl::Status StayAttached(const grpc::ServerContext& context, const Gate::Pass& pass,
                            grpc::ServerWriter<v1::AttachResponse>& writer) {
    if (!attachments_.Enter()) return ShuttingDown();
    const absl::Cleanup leave = [this] { attachments_.Leave(); };
    KDYNO_RETURN_IF_ERROR(queue_.AwaitWorker());
    v1::AttachResponse response;
    response.set_version(kVersion);
    response.set_embedded(embedded_);
    response.set_queue_timeout_s(queue_.queue_timeout_s());
    if (!writer.Write(response)) return CallerLeft();
    while (!attachments_.WaitForClose(kCallerCheck)) {
      if (context.IsCancelled()) return CallerLeft();
      KDYNO_RETURN_IF_ERROR(pass.check());
    }
    return ShuttingDown();
  }

  Gate& gate_;
  Queue& queue_;
  Attachments& attachments_;
  const bool embedded_;
};

}  // namespace kdyno

#endif  // KDYNO_SERVER_RPC_RUNNER_SERVICE_H_
