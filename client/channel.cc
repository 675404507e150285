#include "client/channel.h"

#include <algorithm>
#include <chrono>
#include <string_view>
#include <utility>

#include "client/dial.h"
#include "core/base/address.h"
#include "core/base/mutex.h"
#include "core/base/openssl_lifetime.h"
#include "core/base/pause.h"
#include "core/base/retry_delay.h"
#include "core/base/status_macros.h"
#include "grpcpp/client_context.h"
#include "grpcpp/security/credentials.h"
#include "kdyno/v1/admin.grpc.pb.h"
#include "kdyno/v1/artifact.grpc.pb.h"
#include "kdyno/v1/runner.grpc.pb.h"
#include "kdyno/v1/tune.grpc.pb.h"

namespace kdyno {
namespace {

using RunnerStub = v1::RunnerService::Stub;
using AdminStub = v1::AdminService::Stub;
using TuneStub = v1::TuneService::Stub;

constexpr size_t kChunkBytes = 1 << 20;

struct Context : grpc::ClientContext {
  explicit Context(const Credentials& credentials) {
    if (!credentials.token.empty()) AddMetadata("authorization", "Bearer " + credentials.token);
  }

  // For a call that has ended.
  absl::Status StatusOf(const grpc::Status& ending) const {
    absl::Status status(static_cast<absl::StatusCode>(ending.error_code()), ending.error_message());
    const auto& trailers = GetServerTrailingMetadata();
    if (const auto delay = trailers.find(kRetryDelayKey); delay != trailers.end()) {
      status.SetPayload(kRetryDelayKey,
                        absl::Cord(std::string_view(delay->second.data(), delay->second.size())));
    }
    return status;
  }
};

bool WriteChunks(const std::string& digest, std::string_view bytes,
                 grpc::ClientWriter<v1::UploadRequest>& writer) {
  v1::UploadRequest request;
  v1::Chunk& chunk = *request.mutable_chunk();
  chunk.set_digest(digest);
  while (!chunk.last()) {
    chunk.set_data(bytes.substr(0, kChunkBytes));
    bytes.remove_prefix(chunk.data().size());
    chunk.set_last(bytes.empty());
    if (!writer.Write(request)) return false;
  }
  return true;
}

struct GrpcTuneStream final : TuneStream {
  bool Read(v1::TuneResponse& response) override {
    ended = !call->Read(&response);
    return !ended;
  }

  void Write(const v1::TuneRequest& request) override {
    const MutexLock lock(writing);
    call->Write(request);
  }

  std::unique_ptr<grpc::ClientReaderWriter<v1::TuneRequest, v1::TuneResponse>> call;
  Mutex writing;
  bool ended = false;
};

template <typename Call>
absl::Status Drop(grpc::ClientContext& context, Call& call) {
  context.TryCancel();
  call.Finish();
  return absl::OkStatus();
}

}  // namespace

struct Channel::Grpc {
  Grpc(const std::shared_ptr<grpc::Channel>& channel, Credentials own)
      : credentials(std::move(own)),
        runner(channel),
        artifacts(channel),
        tune(channel),
        admin(channel) {}

  template <typename Stub, typename Method, typename Request, typename Response>
  absl::Status Unary(Stub& stub, Method method, const Request& request, Response& response) const {
    Context context(credentials);
    return context.StatusOf((stub.*method)(&context, request, &response));
  }

  const Credentials credentials;
  RunnerStub runner;
  v1::ArtifactService::Stub artifacts;
  TuneStub tune;
  AdminStub admin;
  Context attach_context{credentials};
  std::unique_ptr<grpc::ClientReader<v1::AttachResponse>> attachment;
  v1::AttachResponse coordinator;
};

absl::StatusOr<std::unique_ptr<Channel>> Channel::Open(const std::string& address,
                                                       const Credentials& credentials,
                                                       const std::stop_token& stop) {
  KeepOpenSslThroughExit();  // For a user's own program, whose main() knows nothing of it.
  KDYNO_ASSIGN_OR_RETURN(const Endpoint endpoint, ParseEndpoint(address));
  const auto security = credentials.UseTls(endpoint)
                            ? grpc::SslCredentials({.pem_root_certs = credentials.authorities})
                            : grpc::InsecureChannelCredentials();
  KDYNO_ASSIGN_OR_RETURN(const auto channel, Dial(endpoint, security, stop));
  auto grpc = std::make_unique<Grpc>(channel, credentials);
  {
    const std::stop_callback cancel(stop, [&] { grpc->attach_context.TryCancel(); });
    grpc->attachment = grpc->runner.Attach(&grpc->attach_context, {});
    if (!grpc->attachment->Read(&grpc->coordinator)) {
      KDYNO_RETURN_IF_ERROR(grpc->attach_context.StatusOf(grpc->attachment->Finish()));
      return absl::UnavailableError("it is shutting down");
    }
  }
  return std::unique_ptr<Channel>(new Channel(std::move(grpc)));
}

std::string_view Channel::CauseOf(const absl::Status& status) {
  for (const std::string_view cause : {"Connection refused", "No such file or directory",
                                       "Permission denied", "Network is unreachable"}) {
    if (status.message().find(cause) != std::string_view::npos) return cause;
  }
  if (absl::IsUnimplemented(status)) return "the server there is not kdyno";
  return status.message();
}

Channel::Channel(std::unique_ptr<Grpc> grpc) : grpc_(std::move(grpc)) {}

Channel::~Channel() {
  grpc_->attach_context.TryCancel();
  grpc_->attachment->Finish();
}

const v1::AttachResponse& Channel::coordinator() const { return grpc_->coordinator; }

absl::Status Channel::Call(const v1::RunRequest& request, v1::RunResponse& response) {
  return grpc_->Unary(grpc_->runner, &RunnerStub::Run, request, response);
}

absl::Status Channel::Call(const v1::CompareRequest& request, v1::CompareResponse& response) {
  return grpc_->Unary(grpc_->runner, &RunnerStub::Compare, request, response);
}

absl::Status Channel::Call(const v1::PollRequest& request, v1::PollResponse& response) {
  return grpc_->Unary(grpc_->runner, &RunnerStub::Poll, request, response);
}

absl::Status Channel::Call(const v1::CancelRequest& request, v1::CancelResponse& response) {
  return grpc_->Unary(grpc_->runner, &RunnerStub::Cancel, request, response);
}

absl::Status Channel::Call(const v1::ListBatchesRequest& request,
                           v1::ListBatchesResponse& response) {
  return grpc_->Unary(grpc_->runner, &RunnerStub::ListBatches, request, response);
}

absl::Status Channel::Call(const v1::ListWorkersRequest& request,
                           v1::ListWorkersResponse& response) {
  return grpc_->Unary(grpc_->runner, &RunnerStub::ListWorkers, request, response);
}

absl::Status Channel::Call(const v1::FindMissingRequest& request,
                           v1::FindMissingResponse& response) {
  return grpc_->Unary(grpc_->artifacts, &v1::ArtifactService::Stub::FindMissing, request, response);
}

absl::Status Channel::Call(const v1::CancelTuningRequest& request,
                           v1::CancelTuningResponse& response) {
  return grpc_->Unary(grpc_->tune, &TuneStub::CancelTuning, request, response);
}

absl::Status Channel::Call(const v1::ListTuningsRequest& request,
                           v1::ListTuningsResponse& response) {
  return grpc_->Unary(grpc_->tune, &TuneStub::ListTunings, request, response);
}

absl::Status Channel::Call(const v1::GetBestRequest& request, v1::GetBestResponse& response) {
  return grpc_->Unary(grpc_->tune, &TuneStub::GetBest, request, response);
}

absl::Status Channel::Call(const v1::DrainWorkerRequest& request,
                           v1::DrainWorkerResponse& response) {
  return grpc_->Unary(grpc_->admin, &AdminStub::DrainWorker, request, response);
}

absl::Status Channel::Call(const v1::ResumeWorkerRequest& request,
                           v1::ResumeWorkerResponse& response) {
  return grpc_->Unary(grpc_->admin, &AdminStub::ResumeWorker, request, response);
}

absl::Status Channel::Call(const v1::GrantTokenRequest& request, v1::GrantTokenResponse& response) {
  return grpc_->Unary(grpc_->admin, &AdminStub::GrantToken, request, response);
}

absl::Status Channel::Call(const v1::RevokeTokenRequest& request,
                           v1::RevokeTokenResponse& response) {
  return grpc_->Unary(grpc_->admin, &AdminStub::RevokeToken, request, response);
}

absl::Status Channel::Call(const v1::SetAllowanceRequest& request,
                           v1::SetAllowanceResponse& response) {
  return grpc_->Unary(grpc_->admin, &AdminStub::SetAllowance, request, response);
}

absl::Status Channel::Call(const v1::ListUsersRequest& request, v1::ListUsersResponse& response) {
  return grpc_->Unary(grpc_->admin, &AdminStub::ListUsers, request, response);
}

absl::Status Channel::ListWorkers(const v1::ListWorkersRequest& request,
                                  v1::ListWorkersResponse& response, const std::stop_token& stop) {
  Context context(grpc_->credentials);
  const std::stop_callback cancel(stop, [&] { context.TryCancel(); });
  return context.StatusOf(grpc_->runner.ListWorkers(&context, request, &response));
}

absl::Status Channel::Watch(const v1::WatchRequest& request,
                            const std::function<void(const v1::RunnerFuture&)>& on_done,
                            const std::stop_token& stop) {
  Context context(grpc_->credentials);
  const std::stop_callback cancel(stop, [&] { context.TryCancel(); });
  const auto reader = grpc_->runner.Watch(&context, request);
  for (v1::WatchResponse response; reader->Read(&response);) {
    for (const v1::RunnerFuture& future : response.futures()) on_done(future);
  }
  return context.StatusOf(reader->Finish());
}

absl::Status Channel::Upload(std::span<const std::string> digests, const Artifacts& artifacts,
                             const std::stop_token& stop) {
  Context context(grpc_->credentials);
  const std::stop_callback cancel(stop, [&] { context.TryCancel(); });
  v1::UploadResponse response;
  const auto writer = grpc_->artifacts.Upload(&context, &response);
  for (const std::string& digest : digests) {
    if (!WriteChunks(digest, *artifacts.Find(digest), *writer)) break;
  }
  writer->WritesDone();
  return context.StatusOf(writer->Finish());
}

absl::Status Channel::Tune(const std::function<void(TuneStream&)>& converse,
                           const std::stop_token& stop) {
  Context context(grpc_->credentials);
  const std::stop_callback cancel(stop, [&] { context.TryCancel(); });
  GrpcTuneStream stream;
  stream.call = grpc_->tune.Tune(&context);
  converse(stream);
  return stream.ended ? context.StatusOf(stream.call->Finish()) : Drop(context, *stream.call);
}

absl::Status Channel::ExportRecords(const v1::ExportRecordsRequest& request,
                                    const std::function<bool(const v1::Record&)>& on_record,
                                    const std::stop_token& stop) {
  Context context(grpc_->credentials);
  const std::stop_callback cancel(stop, [&] { context.TryCancel(); });
  const auto reader = grpc_->tune.ExportRecords(&context, request);
  for (v1::ExportRecordsResponse response; reader->Read(&response);) {
    if (!std::ranges::all_of(response.records(), std::cref(on_record)))
      return Drop(context, *reader);
  }
  return context.StatusOf(reader->Finish());
}

absl::Status Channel::ImportRecords(std::span<const v1::Record> records,
                                    v1::ImportRecordsResponse& response,
                                    const std::stop_token& stop) {
  Context context(grpc_->credentials);
  const std::stop_callback cancel(stop, [&] { context.TryCancel(); });
  const auto writer = grpc_->tune.ImportRecords(&context, &response);
  while (!records.empty()) {
    v1::ImportRecordsRequest request;
    for (size_t bytes = 0; !records.empty() && bytes < kChunkBytes; records = records.subspan(1)) {
      bytes += (*request.add_records() = records.front()).ByteSizeLong();
    }
    if (!writer->Write(request)) break;
  }
  writer->WritesDone();
  return context.StatusOf(writer->Finish());
}

}  // namespace kdyno
