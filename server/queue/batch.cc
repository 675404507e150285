#include "server/queue/batch.h"

#include <utility>

#include "core/base/status_macros.h"
#include "core/runner/input.h"
#include "server/queue/canonical_bytes.h"
#include "server/queue/census.h"

namespace kdyno {
namespace {

std::string KeyOf(const Demand& demand) {
  v1::Placement placement;
  placement.set_target(demand.target.ToJson());
  placement.mutable_labels()->insert(demand.labels.begin(), demand.labels.end());
  placement.set_threads(demand.threads);
  placement.set_device_model(demand.device_model);
  return CanonicalBytes(placement);
}

absl::btree_set<int>& QueueOf(const Job& job) {
  return job.tally.losses >= kLossesUntilAlone ? job.lane->suspects : job.lane->waiting;
}

}  // namespace

absl::Status Batch::Add(int position, const RunnerInput& input, Tally tally) {
  KDYNO_ASSIGN_OR_RETURN(Destination* const destination, DestinationOf(input.placement()));
  const Lane::Traits traits = {.tensor_bytes = TotalTensorBytes(input),
                               .company = CompanyOf(input),
                               .queue_timeout_s = input.limits().queue_timeout_s(),
                               .guessed_seconds = GuessSeconds(input),
                               .priority = input.limits().priority()};
  Lane& lane =
      lanes_.try_emplace({destination, traits}, Lane{.destination = destination, .traits = traits})
          .first->second;
  if (lane.size++ == 0) {
    lane.number = std::ssize(lanes);
    lanes.push_back(&lane);
    priority = std::max(priority, traits.priority);
  }
  jobs.emplace(position, Job{.lane = &lane, .tally = tally});
  Enqueue(position);
  return absl::OkStatus();
}

void Batch::AddLike(int position, int like, Tally tally) {
  Lane* const lane = jobs.at(like).lane;
  ++lane->size;
  jobs.emplace(position, Job{.lane = lane, .tally = tally});
  Enqueue(position);
}

absl::StatusOr<Destination*> Batch::DestinationOf(const v1::Placement& placement) {
  Destination*& destination = spellings_[CanonicalBytes(placement)];
  if (destination == nullptr) {
    KDYNO_ASSIGN_OR_RETURN(Demand demand, ResolvePlacement(placement));
    const std::string key = KeyOf(demand);
    const std::string family = FamilyOf(demand.target);
    destination = &destinations_.try_emplace(key, key, std::move(demand), family).first->second;
  }
  return destination;
}

void Batch::KeepDeviceModels(const std::map<std::string, std::string>& models) {
  for (auto& [key, destination] : destinations_) {
    if (const auto found = models.find(key); found != models.end()) {
      destination.device_model = found->second;
      destination.measured = true;
    }
  }
}

void Batch::Enqueue(int position) { QueueOf(jobs.at(position)).insert(position); }

void Batch::Dequeue(int position) { QueueOf(jobs.at(position)).erase(position); }

}  // namespace kdyno
