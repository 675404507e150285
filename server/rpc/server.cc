// The services are written in headers that only this file includes, so that gRPC's own headers are
// compiled once.
#include "server/rpc/server.h"

#include <chrono>

#include "absl/strings/str_cat.h"
#include "core/base/api_limits.h"
#include "grpcpp/ext/proto_server_reflection_plugin.h"
#include "grpcpp/health_check_service_interface.h"
#include "grpcpp/security/server_credentials.h"
#include "grpcpp/server.h"
#include "grpcpp/server_builder.h"
#include "server/rpc/admin_service.h"
#include "server/rpc/artifact_service.h"
#include "server/rpc/runner_service.h"
#include "server/rpc/tune_service.h"
#include "server/rpc/worker_service.h"

namespace kdyno {
namespace {

// For calls to send their last words.
constexpr std::chrono::milliseconds kShutdownGrace(250);

std::shared_ptr<grpc::ServerCredentials> CredentialsOf(const std::optional<Identity>& tls) {
  if (!tls) return grpc::InsecureServerCredentials();
  grpc::SslServerCredentialsOptions options;
  options.pem_key_cert_pairs.push_back({tls->key, tls->certificates});
  return grpc::SslServerCredentials(options);
}

class GrpcServer final : public Server {
 public:
  GrpcServer(const Parts& parts, const Options& options)
      : queue_(parts.queue),
        tunings_(parts.tunings),
        attachments_(parts.attachments),
        runner_service_(parts.gate, queue_, attachments_, options.embedded),
        artifact_service_(parts.gate, parts.artifacts),
        worker_service_(parts.gate, queue_),
        tune_service_(parts.gate, tunings_),
        admin_service_(parts.gate, queue_, parts.access) {}

  ~GrpcServer() override {
    tunings_.Stop();
    queue_.Stop();
    attachments_.Close();
    if (server_ != nullptr) server_->Shutdown(std::chrono::system_clock::now() + kShutdownGrace);
  }

  absl::Status Listen(const Options& options) {
    grpc::EnableDefaultHealthCheckService(true);
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    grpc::ServerBuilder builder;
    builder.SetMaxReceiveMessageSize(kMaxMessageBytes);
    // Otherwise two coordinators would share a port, each with half of the calls.
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
    // Clients ping to find out that a connection is dead.
    builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 1000);
    builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);

    std::string addresses = "unix:" + options.socket.native();
    builder.AddListeningPort(addresses, grpc::InsecureServerCredentials());
    if (options.tcp) {
      builder.AddListeningPort(options.tcp->ToString(), CredentialsOf(options.tls), &port_);
      absl::StrAppend(&addresses, " and ", options.tcp->ToString());
    }
    builder.RegisterService(&runner_service_);
    builder.RegisterService(&artifact_service_);
    builder.RegisterService(&worker_service_);
    builder.RegisterService(&tune_service_);
    builder.RegisterService(&admin_service_);
    server_ = builder.BuildAndStart();
    if (server_ == nullptr) {
      return absl::FailedPreconditionError(absl::StrCat(
          "cannot listen on ", addresses, ": choose another --listen address or --data folder"));
    }
    for (const char* name :
         {v1::RunnerService::service_full_name(), v1::ArtifactService::service_full_name(),
          v1::WorkerService::service_full_name(), v1::TuneService::service_full_name(),
          v1::AdminService::service_full_name()}) {
      server_->GetHealthCheckService()->SetServingStatus(name, true);
    }
    return absl::OkStatus();
  }

  int port() const override { return port_; }

 private:
  Queue& queue_;
  Tunings& tunings_;
  Attachments& attachments_;
  RunnerService runner_service_;
  ArtifactService artifact_service_;
  WorkerService worker_service_;
  TuneService tune_service_;
  AdminService admin_service_;
  int port_ = 0;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Server>> Server::Start(const Parts& parts, const Options& options) {
  auto server = std::make_unique<GrpcServer>(parts, options);
  KDYNO_RETURN_IF_ERROR(server->Listen(options));
  return server;
}

}  // namespace kdyno
