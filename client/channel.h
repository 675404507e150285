#ifndef KDYNO_CLIENT_CHANNEL_H_
#define KDYNO_CLIENT_CHANNEL_H_

#include <functional>
#include <memory>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "client/artifacts.h"
#include "core/base/credentials.h"
#include "kdyno/v1/admin.pb.h"
#include "kdyno/v1/artifact.pb.h"
#include "kdyno/v1/runner.pb.h"
#include "kdyno/v1/tune.pb.h"

namespace kdyno {

// An open call of Tune. One thread may read while any others write.
class TuneStream {
 public:
  virtual ~TuneStream() = default;

  // False once the call has ended.
  virtual bool Read(v1::TuneResponse& response) = 0;
  // If the call has ended, Read() tells.
  virtual void Write(const v1::TuneRequest& request) = 0;
};

// One attachment to one run of a coordinator, and the client's only contact with gRPC. It retries
// nothing: Connection does. Errors have gRPC's codes, and any retry delay. Thread-safe.
class Channel {
 public:
  // Takes HOST:PORT or unix:PATH. Fails within a few seconds if nothing answers there.
  static absl::StatusOr<std::unique_ptr<Channel>> Open(const std::string& address,
                                                       const Credentials& credentials,
                                                       const std::stop_token& stop);
  ~Channel();

  // The few words of an error that matter, which gRPC wraps in several layers of its own.
  static std::string_view CauseOf(const absl::Status& status);

  // What it says of itself.
  const v1::AttachResponse& coordinator() const;

  absl::Status Call(const v1::RunRequest& request, v1::RunResponse& response);
  absl::Status Call(const v1::CompareRequest& request, v1::CompareResponse& response);
  absl::Status Call(const v1::PollRequest& request, v1::PollResponse& response);
  absl::Status Call(const v1::CancelRequest& request, v1::CancelResponse& response);
  absl::Status Call(const v1::ListBatchesRequest& request, v1::ListBatchesResponse& response);
  absl::Status Call(const v1::ListWorkersRequest& request, v1::ListWorkersResponse& response);
  absl::Status Call(const v1::FindMissingRequest& request, v1::FindMissingResponse& response);
  absl::Status Call(const v1::CancelTuningRequest& request, v1::CancelTuningResponse& response);
  absl::Status Call(const v1::ListTuningsRequest& request, v1::ListTuningsResponse& response);
  absl::Status Call(const v1::GetBestRequest& request, v1::GetBestResponse& response);
  absl::Status Call(const v1::DrainWorkerRequest& request, v1::DrainWorkerResponse& response);
  absl::Status Call(const v1::ResumeWorkerRequest& request, v1::ResumeWorkerResponse& response);
  absl::Status Call(const v1::GrantTokenRequest& request, v1::GrantTokenResponse& response);
  absl::Status Call(const v1::RevokeTokenRequest& request, v1::RevokeTokenResponse& response);
  absl::Status Call(const v1::SetAllowanceRequest& request, v1::SetAllowanceResponse& response);
  absl::Status Call(const v1::ListUsersRequest& request, v1::ListUsersResponse& response);

  // Unlike Call, it can be cut short.
  absl::Status ListWorkers(const v1::ListWorkersRequest& request, v1::ListWorkersResponse& response,
                           const std::stop_token& stop);

  absl::Status Watch(const v1::WatchRequest& request,
                     const std::function<void(const v1::RunnerFuture&)>& on_done,
                     const std::stop_token& stop);

  // Every one of `digests` must be in `artifacts`.
  absl::Status Upload(std::span<const std::string> digests, const Artifacts& artifacts,
                      const std::stop_token& stop);

  // Drops the call, with no error, if `converse` returns before the end.
  absl::Status Tune(const std::function<void(TuneStream&)>& converse, const std::stop_token& stop);

  // `on_record` returns false to end the call, with no error.
  absl::Status ExportRecords(const v1::ExportRecordsRequest& request,
                             const std::function<bool(const v1::Record&)>& on_record,
                             const std::stop_token& stop);
  absl::Status ImportRecords(std::span<const v1::Record> records,
                             v1::ImportRecordsResponse& response, const std::stop_token& stop);

 private:
  struct Grpc;

  explicit Channel(std::unique_ptr<Grpc> grpc);

  const std::unique_ptr<Grpc> grpc_;
};

}  // namespace kdyno

#endif  // KDYNO_CLIENT_CHANNEL_H_
