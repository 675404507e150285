#include "worker/agent/grpc_connection.h"

#include <mutex>
#include <utility>

#include "core/base/address.h"
#include "core/base/mutex.h"
#include "core/base/status_macros.h"
#include "grpcpp/grpcpp.h"
#include "kdyno/v1/artifact.grpc.pb.h"
#include "kdyno/v1/worker.grpc.pb.h"

namespace kdyno {
namespace {

// Each channel has a socket of its own, so that no heartbeat queues behind a large artifact.
std::shared_ptr<grpc::Channel> OpenChannel(const Endpoint& endpoint,
                                           const Credentials& credentials) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, endpoint.local ? 0 : 1);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
  // Downloads have no heartbeat, and a NAT may forget their socket while it is idle.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 60'000);
  arguments.SetMaxReceiveMessageSize(-1);
  return grpc::CreateCustomChannel(
      endpoint.uri,
      credentials.UseTls(endpoint)
          ? grpc::SslCredentials({.pem_root_certs = credentials.authorities})
          : grpc::InsecureChannelCredentials(),
      arguments);
}

absl::Status FromGrpc(const grpc::Status& status) {
  std::string message = status.error_message();
  // gRPC puts several layers of its own before the system's reason.
  if (const size_t last = message.rfind(": ");
      message.starts_with("failed to connect") && last != std::string::npos) {
    const std::string advice(TlsAdvice(message));
    message = "cannot connect" + (advice.empty() ? message.substr(last) : ": " + advice);
  }
  return {static_cast<absl::StatusCode>(status.error_code()), message};
}

class GrpcConnection final : public Connection {
 public:
  GrpcConnection(const Endpoint& endpoint, const Credentials& credentials)
      : token_(credentials.token),
        work_(OpenChannel(endpoint, credentials)),
        download_channel_(OpenChannel(endpoint, credentials)),
        artifacts_(download_channel_) {
    // Otherwise opening the stream would wait for the socket.
    context_.set_initial_metadata_corked(true);
    Sign(context_);
    stream_ = work_.Work(&context_);
  }

  void Send(const v1::WorkRequest& request) override {
    const MutexLock lock(send_mutex_);
    if (sending_) sending_ = stream_->Write(request);
  }

  void EndSending() override {
    const MutexLock lock(send_mutex_);
    if (std::exchange(sending_, false)) stream_->WritesDone();
  }

  absl::StatusOr<v1::WorkResponse> Receive() override {
    if (v1::WorkResponse response; stream_->Read(&response)) {
      // Connects ahead of the first download.
      if (response.has_welcome()) download_channel_->GetState(/*try_to_connect=*/true);
      return response;
    }
    const MutexLock lock(send_mutex_);
    sending_ = false;
    const absl::Status status = FromGrpc(stream_->Finish());
    return status.ok() ? absl::UnavailableError("the coordinator ended the stream") : status;
  }

  void Abort() override { context_.TryCancel(); }

  absl::Status Download(std::span<const std::string> digests, const ChunkSink& sink,
                        std::stop_token stop) override {
    grpc::ClientContext context;
    Sign(context);
    // Whether the coordinator is gone is for the stream to find out.
    context.set_wait_for_ready(true);
    const std::stop_callback on_stop(stop, [&] { context.TryCancel(); });
    v1::DownloadRequest request;
    request.mutable_digests()->Add(digests.begin(), digests.end());
    const auto reader = artifacts_.Download(&context, request);

    absl::Status status;
    for (v1::DownloadResponse response; status.ok() && reader->Read(&response);) {
      status = sink(response.chunk());
    }
    if (!status.ok()) context.TryCancel();
    status.Update(FromGrpc(reader->Finish()));
    return status;
  }

 private:
  void Sign(grpc::ClientContext& context) const {
    if (!token_.empty()) context.AddMetadata("authorization", "Bearer " + token_);
  }

  const std::string token_;
  v1::WorkerService::Stub work_;
  std::shared_ptr<grpc::Channel> download_channel_;
  v1::ArtifactService::Stub artifacts_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientReaderWriter<v1::WorkRequest, v1::WorkResponse>> stream_;
  Mutex send_mutex_;
  bool sending_ ABSL_GUARDED_BY(send_mutex_) = true;
};

}  // namespace

absl::StatusOr<std::function<std::unique_ptr<Connection>()>> GrpcDialer(
    const std::string& address, const Credentials& credentials) {
  KDYNO_ASSIGN_OR_RETURN(const Endpoint endpoint, ParseEndpoint(address));
  return [endpoint, credentials]() -> std::unique_ptr<Connection> {
    // Never undone: gRPC would stop and start its threads between attempts, and exit waits for
    // that.
    static std::once_flag started;
    std::call_once(started, grpc_init);
    return std::make_unique<GrpcConnection>(endpoint, credentials);
  };
}

}  // namespace kdyno
