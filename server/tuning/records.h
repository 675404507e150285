// What the stored records answer: the best, a search's memory, and exports.
#ifndef KDYNO_SERVER_TUNING_RECORDS_H_
#define KDYNO_SERVER_TUNING_RECORDS_H_

#include <span>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "kdyno/v1/tune.pb.h"
#include "server/store/tuning_store.h"

namespace kdyno {

// `connected_models` are those of the workers that match the request.
absl::StatusOr<v1::GetBestResponse> GetBest(TuningStore& store, std::string_view owner,
                                            const v1::GetBestRequest& request,
                                            std::span<const std::string> connected_models);

// As TuneHost::Recall, for a job whose spec is pinned. One that ignores records gets only its own,
// and those that condemn a program.
absl::StatusOr<std::vector<v1::Record>> RecallRecords(TuningStore& store, const v1::Tuning& job,
                                                      const v1::Workload& workload);

// `send` is called with no lock held.
absl::Status ExportRecords(TuningStore& store, std::string_view owner,
                           const v1::ExportRecordsRequest& request,
                           absl::FunctionRef<absl::Status(const v1::ExportRecordsResponse&)> send);

}  // namespace kdyno

#endif  // KDYNO_SERVER_TUNING_RECORDS_H_
