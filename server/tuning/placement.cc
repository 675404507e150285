#include "server/tuning/placement.h"

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "core/base/status_macros.h"
#include "core/target/compiler_flags.h"
#include "core/target/host.h"

namespace kdyno {
namespace {

bool NamesProcessor(const Target& target) {
  return target.options().contains("mcpu") || target.options().contains("mattr");
}

absl::StatusOr<v1::Placement> Pin(v1::Placement placement, const Target& target, int threads,
                                  std::string_view device_model) {
  TargetOptions options = target.options();
  options["kind"] = target.kind().name;
  if (const std::string& option = target.kind().threads_option; !option.empty()) {
    options[option] = int64_t{threads};
  }
  KDYNO_ASSIGN_OR_RETURN(const Target complete, Target::Create(std::move(options)));
  placement.set_target(complete.ToJson());
  placement.set_threads(threads);
  placement.set_device_model(device_model);
  return placement;
}

// The options that say how to compile, and not for what.
TargetOptions Settings(const Target& target) {
  TargetOptions options = target.options();
  for (const char* name : {"mtriple", "arch", "mcpu", "mattr", "num-cores", "keys", "tag"}) {
    options.erase(name);
  }
  return options;
}

bool RunsOn(const Target& code, const Target& device) {
  const auto& mismatches = code.kind().mismatches;
  return !mismatches || mismatches(code.options(), device.options()).empty();
}

}  // namespace

absl::StatusOr<WorkerPool> FindPool(Queue& queue, const v1::Placement& placement,
                                    int64_t tensor_bytes) {
  KDYNO_ASSIGN_OR_RETURN(const Demand demand, ResolvePlacement(placement));
  v1::ListWorkersRequest request;
  *request.mutable_placement() = placement;
  KDYNO_ASSIGN_OR_RETURN(const v1::ListWorkersResponse listing, queue.ListWorkers(request));
  if (listing.workers().empty()) return WorkerPool{.mismatch = listing.mismatch()};

  std::map<std::string, int> slots;  // By model.
  const v1::WorkerInfo* chosen = nullptr;
  for (const v1::Worker& worker : listing.workers()) {
    const v1::WorkerInfo& info = worker.info();
    if (info.memory_bytes() < tensor_bytes) continue;
    slots[info.device_model()] +=
        worker.paused().empty() ? std::max(info.slots() / demand.threads, 1) : 0;
    if (chosen == nullptr || slots[info.device_model()] > slots[chosen->device_model()]) {
      chosen = &info;
    }
  }
  if (chosen == nullptr) {
    std::vector<Offer> offers;
    for (const v1::Worker& worker : listing.workers()) {
      KDYNO_ASSIGN_OR_RETURN(Offer offer, ResolveWorker(worker.info()));
      offers.push_back(std::move(offer));
    }
    return WorkerPool{.mismatch = NoWorkerMessage(demand, tensor_bytes, offers)};
  }

  KDYNO_ASSIGN_OR_RETURN(const Target offered, Target::Parse(chosen->target()));
  WorkerPool pool = {.slots = slots[chosen->device_model()]};
  if (pool.slots == 0) pool.mismatch = "every matching worker is paused: see `kdyno workers`";
  KDYNO_ASSIGN_OR_RETURN(pool.pinned, Pin(placement, CompleteTarget(demand.target, offered),
                                          demand.threads, chosen->device_model()));
  return pool;
}

absl::StatusOr<v1::Placement> PinToClient(const v1::Placement& placement, std::string_view runner) {
  KDYNO_ASSIGN_OR_RETURN(Demand demand, ResolvePlacement(placement));
  if (const Target host = DetectHostTarget(1);
      !NamesProcessor(demand.target) && RunsOn(demand.target, host)) {
    demand.target = CompleteTarget(demand.target, host);
  }
  return Pin(placement, demand.target, demand.threads, absl::StrCat(kRunnerModelPrefix, runner));
}

bool Serves(const Target& tuned, const Target& wanted) {
  if (&tuned.kind() != &wanted.kind() || Settings(tuned) != Settings(wanted)) return false;
  if (!RunsOn(wanted, tuned)) return false;
  if (!NamesProcessor(wanted)) return true;
  if (wanted.GetString("mcpu") && wanted.GetString("mcpu") != tuned.GetString("mcpu")) return false;
  return RunsOn(tuned, CompleteTarget(wanted, tuned));
}

}  // namespace kdyno
