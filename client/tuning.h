// Tuning jobs on a coordinator, and its records. Every call rides out the coordinator's restart,
// and fails as Connection's do. CancelTuning, ListTunings and GetBest are plain calls:
//
//   KDYNO_ASSIGN_OR_RETURN(auto best, connection.Call<v1::GetBestResponse>(request));
#ifndef KDYNO_CLIENT_TUNING_H_
#define KDYNO_CLIENT_TUNING_H_

#include <functional>
#include <span>
#include <stop_token>
#include <string>

#include "absl/status/statusor.h"
#include "client/connection.h"
#include "client/own_code.h"
#include "kdyno/v1/tune.pb.h"

namespace kdyno {

struct FollowOptions {
  // Called on the calling thread with the job as it stands, and again whenever that has changed.
  std::function<void(const v1::Tuning&)> on_progress;
  // The job is cancelled if this client stops following it, or dies.
  bool cancel_on_disconnect = false;
  OwnCode own;
};

// Starts a job, and returns it as soon as it is stored.
absl::StatusOr<v1::Tuning> StartTuning(Connection& connection, const v1::TuneSpec& spec,
                                       const std::stop_token& stop = {});

// Returns a job once it is done. One that failed is no error: its state and message tell.
absl::StatusOr<v1::Tuning> FollowTuning(Connection& connection, const std::string& id,
                                        const FollowOptions& options = {},
                                        const std::stop_token& stop = {});

// Both in one call, so that `options` hold from the job's first moment. It adds `options.own` to
// the spec.
absl::StatusOr<v1::Tuning> RunTuning(Connection& connection, const v1::TuneSpec& spec,
                                     const FollowOptions& options = {},
                                     const std::stop_token& stop = {});

// Passes each record to `on_record` once. An error from that ends the export, and is returned.
absl::Status ExportRecords(Connection& connection, const v1::ExportRecordsRequest& request,
                           const std::function<absl::Status(const v1::Record&)>& on_record,
                           const std::stop_token& stop = {});

// Stores all or none. For a malformed one the error starts with "record N: ", counting from 1.
absl::StatusOr<v1::ImportRecordsResponse> ImportRecords(Connection& connection,
                                                        std::span<const v1::Record> records,
                                                        const std::stop_token& stop = {});

}  // namespace kdyno

#endif  // KDYNO_CLIENT_TUNING_H_
