#include <algorithm>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "core/base/status_macros.h"
#include "server/web/views.h"

namespace kdyno {
namespace {

Json Describe(WorkerReport worker) {
  worker.info.clear_target();  // It lists every feature of the processor.
  return Json::Object({{"info", worker.info},
                       {"family", worker.family},
                       {"state", worker.state_name()},
                       {"trouble", Clip(worker.trouble, kLongestMessage)},
                       {"busy_slots", worker.busy_slots},
                       {"finished", worker.finished}});
}

// Those who have a token that can queue work, and those who have queued some.
std::map<std::string, v1::User> UsersSeenBy(const Caller& caller, const AccessStore& access,
                                            const Census& census) {
  std::map<std::string, v1::User> users;
  for (const v1::User& user : access.Users()) {
    const auto can_queue = [](const v1::Token& token) {
      return !token.revoked() &&
             (token.role() == v1::TOKEN_ROLE_CLIENT || token.role() == v1::TOKEN_ROLE_ADMIN);
    };
    if (std::ranges::any_of(user.tokens(), can_queue)) users[user.name()];
  }
  for (const auto& [owner, depth] : census.owners) users[owner];
  users[caller.user];
  std::erase_if(users, [&](const auto& entry) { return !caller.Sees(entry.first); });
  for (auto& [name, user] : users) {
    user.set_name(name);
    *user.mutable_allowance() = access.AllowanceOf(name);
  }
  return users;
}

}  // namespace

absl::StatusOr<Json> FarmView(Queue& queue, const AccessStore& access, const Caller& caller) {
  Census census = queue.TakeCensus();
  std::vector<Json> users;
  for (auto& [name, user] : UsersSeenBy(caller, access, census)) {
    KDYNO_RETURN_IF_ERROR(queue.AddUsage(user));
    const Depth& depth = census.owners[name];
    users.push_back(Json::Object({{"name", name},
                                  {"queued", depth.queued},
                                  {"running", depth.running},
                                  {"device_seconds", user.device_seconds()},
                                  {"allowance", user.allowance()}}));
  }
  std::ranges::sort(census.workers, {},
                    [](const WorkerReport& one) { return std::string_view(one.info.name()); });
  std::vector<Json> workers;
  workers.reserve(census.workers.size());
  for (WorkerReport& worker : census.workers) workers.push_back(Describe(std::move(worker)));
  v1::ListBatchesRequest newest;
  newest.set_limit(1);
  KDYNO_ASSIGN_OR_RETURN(const v1::ListBatchesResponse listing, queue.ListBatches(newest, caller));
  return Json::Object({{"workers", workers},
                       {"users", users},
                       {"has_batches", !listing.batches().empty()},
                       {"store_is_failing", census.store_is_failing}});
}

}  // namespace kdyno
