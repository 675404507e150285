#include "server/queue/roster.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "core/base/status_macros.h"
#include "core/base/version.h"
#include "core/runner/drained.h"

namespace kdyno {
namespace {

constexpr int kMaxSlots = 4096;

absl::Status CheckHello(const v1::Hello& hello) {
  if (hello.protocol() < kOldestWorkerProtocol || hello.protocol() > kWorkerProtocol) {
    return absl::FailedPreconditionError(absl::StrCat(
        "the worker speaks protocol ", hello.protocol(), " and the coordinator (kdyno ", kVersion,
        ") speaks ", kOldestWorkerProtocol, " to ", kWorkerProtocol, ": upgrade the ",
        hello.protocol() < kWorkerProtocol ? "worker" : "coordinator"));
  }
  if (hello.worker().slots() < 1 || hello.worker().slots() > kMaxSlots) {
    return absl::InvalidArgumentError(absl::StrCat("the worker offers ", hello.worker().slots(),
                                                   " slots: offer from 1 to ", kMaxSlots));
  }
  if (hello.worker().device_model().empty()) {
    return absl::InvalidArgumentError("the worker has no device_model: name its device");
  }
  return absl::OkStatus();
}

WorkerReport ReportOn(const Worker& worker) {
  WorkerReport report = {.info = worker.offer.info,
                         .family = FamilyOf(worker.offer.target),
                         .busy_slots = 0,
                         .finished = worker.finished};
  for (const auto& [group, lease] : worker.leases)
    report.busy_slots += lease.started ? lease.weight : 0;
  report.busy_slots = std::min(report.busy_slots, worker.slots());
  if (worker.paused == kDrained) {
    report.state = WorkerState::kDrained;
  } else if (!worker.paused.empty()) {
    report.state = WorkerState::kPaused;
    report.trouble = worker.paused;
  } else if (worker.rests_until) {
    report.state = WorkerState::kFailing;
    report.trouble = "it could not run its last group: see the coordinator's log";
  } else {
    report.state = report.busy_slots > 0 ? WorkerState::kBusy : WorkerState::kIdle;
  }
  return report;
}

}  // namespace

LinkId Roster::Add(WorkerLink& link, TimePoint now) {
  Entry& entry = entries_[++last_id_];
  entry.link = &link;
  Renew(entry, now);
  next_check_ = std::min(next_check_, entry.silent_at);
  return last_id_;
}

void Roster::Remove(LinkId id) {
  if (Entry* entry = Find(id); entry != nullptr && entry->worker) {
    std::erase(workers_, &*entry->worker);
  }
  entries_.erase(id);
}

Roster::Entry* Roster::Find(LinkId id) {
  const auto found = entries_.find(id);
  return found == entries_.end() ? nullptr : &found->second;
}

absl::Status Roster::Enroll(Entry& entry, const v1::Hello& hello) {
  KDYNO_RETURN_IF_ERROR(CheckHello(hello));
  v1::WorkerInfo info = hello.worker();
  info.set_name(FreeName(info.name().empty() ? "worker" : info.name()));
  KDYNO_ASSIGN_OR_RETURN(Offer offer, ResolveWorker(std::move(info)));
  workers_.push_back(&entry.worker.emplace(
      Worker{.link = entry.link, .offer = std::move(offer), .paused = hello.standing().paused()}));
  return absl::OkStatus();
}

absl::StatusOr<Worker*> Roster::Named(std::string_view name) const {
  const auto found = std::ranges::find(workers_, name, &Worker::name);
  if (found != workers_.end()) return *found;
  return absl::NotFoundError(absl::StrCat("no worker named '", name.substr(0, 64),
                                          "' is connected: `kdyno workers` lists them"));
}

std::string Roster::FreeName(const std::string& wish) const {
  absl::flat_hash_set<std::string_view> taken;
  for (const Worker* worker : workers_) taken.insert(worker->name());
  std::string name = wish;
  for (int suffix = 2; taken.contains(name); ++suffix) name = absl::StrCat(wish, "-", suffix);
  return name;
}

std::vector<LinkId> Roster::FindSilent(TimePoint now) {
  if (now < next_check_) return {};
  std::vector<LinkId> silent;
  next_check_ = kNever;
  for (const auto& [id, entry] : entries_) {
    if (now >= entry.silent_at) {
      silent.push_back(id);
    } else {
      next_check_ = std::min(next_check_, entry.silent_at);
    }
  }
  return silent;
}

void Roster::CloseAll() {
  for (const auto& [id, entry] : entries_) entry.link->Close();
}

std::vector<Offer> Roster::Offers() const {
  std::vector<Offer> offers;
  offers.reserve(workers_.size());
  for (const Worker* worker : workers_) offers.push_back(worker->offer);
  return offers;
}

std::vector<WorkerReport> Roster::Reports() const {
  std::vector<WorkerReport> reports;
  reports.reserve(workers_.size());
  for (const Worker* worker : workers_) reports.push_back(ReportOn(*worker));
  return reports;
}

v1::ListWorkersResponse Roster::List(const std::optional<Demand>& demand) const {
  std::vector<Worker*> by_name = workers_;
  std::ranges::sort(by_name, {}, &Worker::name);
  v1::ListWorkersResponse response;
  for (const Worker* worker : by_name) {
    if (demand && !CanTake(*demand, /*tensor_bytes=*/0, worker->offer)) continue;
    v1::Worker& listed = *response.add_workers();
    *listed.mutable_info() = worker->offer.info;
    listed.set_finished(worker->finished);
    listed.set_paused(worker->paused);
    for (const auto& [group, lease] : worker->leases) {
      listed.set_leased(listed.leased() + static_cast<int>(lease.positions.size()));
    }
  }
  if (demand && response.workers().empty()) {
    response.set_mismatch(NoWorkerMessage(*demand, /*tensor_bytes=*/0, Offers()));
  }
  return response;
}

}  // namespace kdyno
