#include "client/doctor/private_farm.h"

#include <chrono>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "client/doctor/deadline.h"
#include "client/embedded.h"
#include "client/submit.h"
#include "core/base/data_folder.h"
#include "core/base/pause.h"
#include "core/base/status_macros.h"

namespace kdyno {
namespace {

// Enough for a GPU's driver to start from cold.
constexpr std::chrono::seconds kPatience(20);

absl::Status OrTimeout(const absl::Status& status, std::string_view what) {
  if (!absl::IsCancelled(status)) return status;
  return absl::DeadlineExceededError(absl::StrCat(what, " within ", kPatience.count(), " s"));
}

// Drops what the coordinator says of how its worker ended.
std::string_view WorkersWords(std::string_view mismatch) {
  constexpr std::string_view kStart = "kdyno worker: ";
  const size_t start = mismatch.rfind(kStart);
  return start == std::string_view::npos ? mismatch : mismatch.substr(start + kStart.size());
}

}  // namespace

PrivateFarm::PrivateFarm(TempFolder folder, std::stop_token stop)
    : stop_(std::move(stop)), folder_(std::move(folder)) {}

absl::StatusOr<PrivateFarm> PrivateFarm::Start(const std::stop_token& stop) {
  KDYNO_ASSIGN_OR_RETURN(TempFolder folder, TempFolder::Create());
  KDYNO_ASSIGN_OR_RETURN(const std::filesystem::path data, OpenDataFolder(folder.path().native()));
  KDYNO_ASSIGN_OR_RETURN(const std::string address, EmbeddedAddress(data));
  KDYNO_ASSIGN_OR_RETURN(const std::vector<std::string> command, EmbeddedCommand(data));
  PrivateFarm farm(std::move(folder), stop);
  KDYNO_ASSIGN_OR_RETURN(farm.coordinator_,
                         ChildProcess::Start(command, {.lifetime = Lifetime::kEndsWithThread}));
  const Deadline deadline(kPatience, stop);
  while (true) {
    if (auto channel = Channel::Open(address, {}, deadline.token()); channel.ok()) {
      farm.channel_ = *std::move(channel);
      return farm;
    }
    if (const auto exit = farm.coordinator_->Poll()) {
      return absl::FailedPreconditionError("the coordinator " + exit->description);
    }
    KDYNO_RETURN_IF_ERROR(OrTimeout(Pause(std::chrono::milliseconds(10), deadline.token()),
                                    "the coordinator did not start"));
  }
}

absl::StatusOr<std::vector<v1::WorkerInfo>> PrivateFarm::WorkersFor(const std::string& kind) const {
  v1::ListWorkersRequest request;
  request.mutable_placement()->set_target(kind);
  v1::ListWorkersResponse listing;
  const Deadline deadline(kPatience, stop_);
  KDYNO_RETURN_IF_ERROR(OrTimeout(channel_->ListWorkers(request, listing, deadline.token()),
                                  "the worker did not start"));
  if (listing.workers().empty()) {
    return absl::FailedPreconditionError(WorkersWords(listing.mismatch()));
  }
  std::vector<v1::WorkerInfo> workers;
  for (const v1::Worker& worker : listing.workers()) workers.push_back(worker.info());
  return workers;
}

absl::StatusOr<RunnerResult> PrivateFarm::Run(const RunnerInput& input,
                                              const Artifacts& artifacts) const {
  v1::RunRequest request;
  *request.add_inputs() = input;
  for (const std::string& digest : DigestsOf({&input, 1})) {
    request.add_artifacts()->set_data(*artifacts.Find(digest));
  }
  v1::RunResponse batch;
  KDYNO_RETURN_IF_ERROR(channel_->Call(request, batch));

  v1::WatchRequest watch;
  watch.add_ids(batch.batch_id());
  RunnerResult result;
  const auto keep = [&](const v1::RunnerFuture& done) { result = done.result(); };
  const Deadline deadline(kPatience, stop_);
  KDYNO_RETURN_IF_ERROR(
      OrTimeout(channel_->Watch(watch, keep, deadline.token()), "a kernel got no result"));
  return result;
}

}  // namespace kdyno
