#include "client/cli/commands/build_target.h"

#include <algorithm>
#include <chrono>
#include <map>
#include <utility>

#include "absl/strings/str_cat.h"
#include "client/cli/output/terminal.h"
#include "core/base/pause.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"
#include "core/target/compiler_flags.h"

namespace kdyno {
namespace {

constexpr std::chrono::milliseconds kWorkerPollPeriod(100);

// A worker of the model that can run the most candidates at once: now, or else once resumed.
const v1::WorkerInfo& WorkerOfLargestPool(const v1::ListWorkersResponse& listing) {
  std::map<std::string, std::pair<int, int>> slots;
  for (const v1::Worker& worker : listing.workers()) {
    auto& [working, paused] = slots[worker.info().device_model()];
    (worker.paused().empty() ? working : paused) += worker.info().slots();
  }
  const auto pool_size = [&](const v1::Worker& w) { return slots[w.info().device_model()]; };
  return std::ranges::max_element(listing.workers(), {}, pool_size)->info();
}

// The first listing that has a worker, or else the last.
absl::StatusOr<v1::ListWorkersResponse> AwaitWorker(Session& session,
                                                    const v1::Placement& placement,
                                                    double seconds) {
  v1::ListWorkersRequest request;
  *request.mutable_placement() = placement;
  std::chrono::duration<double> waited(0);
  for (bool first = true;; first = false) {
    KDYNO_ASSIGN_OR_RETURN(auto listing, session.Call<v1::ListWorkersResponse>(request));
    if (!listing.workers().empty() || waited.count() >= seconds) return listing;
    if (first)
      Say(absl::StrCat("waiting up to ", FormatSeconds(seconds), ": ", listing.mismatch()));
    // Only the pauses count, so that a coordinator's restart takes nothing from the wait.
    KDYNO_RETURN_IF_ERROR(Pause(kWorkerPollPeriod, session.stop()));
    waited += kWorkerPollPeriod;
  }
}

}  // namespace

absl::StatusOr<BuildTarget> TargetToBuildFor(Session& session, const Target& wanted, bool compiles,
                                             RunnerInput& common) {
  const bool names_processor =
      wanted.GetString("arch") ||
      (!IsCuda(wanted) && (wanted.GetString("mcpu") || !wanted.GetList("mattr").empty()));
  const bool needs_worker = compiles && !names_processor;
  const bool only_builds = session.options().command == Command::kBuild;
  if (!needs_worker && only_builds) return wanted;

  KDYNO_ASSIGN_OR_RETURN(Connection* const connection, session.Connect());
  double patience = connection->CurrentChannel()->coordinator().queue_timeout_s();
  if (common.limits().has_queue_timeout_s()) patience = common.limits().queue_timeout_s();
  KDYNO_ASSIGN_OR_RETURN(const v1::ListWorkersResponse listing,
                         AwaitWorker(session, common.placement(), needs_worker ? patience : 0));
  if (!listing.workers().empty()) {
    const v1::WorkerInfo& worker = WorkerOfLargestPool(listing);
    KDYNO_ASSIGN_OR_RETURN(const Target offered, Target::Parse(worker.target()));
    common.mutable_placement()->set_device_model(worker.device_model());
    return CompleteTarget(wanted, offered);
  }
  // What can be built without a worker does its waiting in the queue.
  if (!needs_worker && patience > 0) return wanted;
  return NoWorker{listing.mismatch()};
}

}  // namespace kdyno
