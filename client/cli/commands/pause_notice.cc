#include "client/cli/commands/pause_notice.h"

#include <algorithm>
#include <chrono>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "client/cli/output/table.h"
#include "client/cli/output/terminal.h"
#include "core/base/pause.h"

namespace kdyno {
namespace {

constexpr std::chrono::seconds kPeriod(2);

// Empty if some worker can take the work.
std::string NoticeOf(const v1::ListWorkersResponse& listing, bool embedded) {
  if (listing.workers().empty()) {
    // An embedded coordinator is about to start one, or else to end the work.
    return embedded ? "" : Printable("waiting for a worker: " + listing.mismatch());
  }
  const auto is_paused = [](const v1::Worker& worker) { return !worker.paused().empty(); };
  if (!std::ranges::all_of(listing.workers(), is_paused)) return "";
  const v1::Worker& first = listing.workers(0);
  return Printable(absl::StrCat("every matching worker is paused (", first.info().name(), ": ",
                                first.paused(),
                                "), so queued work waits: see `kdyno workers` and `kdyno resume`"));
}

}  // namespace

std::jthread NoticePauses(Connection& connection, const std::optional<v1::Placement>& placement) {
  // Asked for all its workers, an embedded coordinator would start a GPU's.
  if (!placement && connection.embedded()) return {};
  v1::ListWorkersRequest request;
  if (placement) *request.mutable_placement() = *placement;
  return std::jthread([&connection, request](const std::stop_token& stop) {
    bool told = false;
    while (Pause(kPeriod, stop).ok()) {
      v1::ListWorkersResponse listing;
      // The command's own call meets any outage, and reports it.
      if (!connection.CurrentChannel()->ListWorkers(request, listing, stop).ok()) continue;
      const std::string notice = NoticeOf(listing, connection.embedded());
      if (!std::exchange(told, !notice.empty()) && told) Say(notice);
    }
  });
}

}  // namespace kdyno
