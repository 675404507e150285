#ifndef KDYNO_SERVER_QUEUE_ROSTER_H_
#define KDYNO_SERVER_QUEUE_ROSTER_H_

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "kdyno/v1/runner.pb.h"
#include "server/queue/census.h"
#include "server/queue/clock.h"
#include "server/queue/worker.h"
#include "server/queue/worker_link.h"

namespace kdyno {

// The open links, and the workers that have said Hello on them. Not thread-safe.
class Roster {
 public:
  struct Entry {
    WorkerLink* link;
    TimePoint silent_at;
    std::optional<Worker> worker;
  };

  explicit Roster(double lease_s) : lease_s_(lease_s) {}

  LinkId Add(WorkerLink& link, TimePoint now);
  void Remove(LinkId id);

  // Null once it has been removed.
  Entry* Find(LinkId id);

  // Notes a sign of life.
  void Renew(Entry& entry, TimePoint now) const { entry.silent_at = After(now, lease_s_); }

  // Makes `entry.worker`, under a name that no other has.
  absl::Status Enroll(Entry& entry, const v1::Hello& hello);

  // The links that have been silent for a whole lease. There is none before `next_check()`.
  std::vector<LinkId> FindSilent(TimePoint now);
  TimePoint next_check() const { return next_check_; }

  void CloseAll();

  // In the order in which they joined.
  std::span<Worker* const> workers() const { return workers_; }
  absl::StatusOr<Worker*> Named(std::string_view name) const;
  std::vector<Offer> Offers() const;
  std::vector<WorkerReport> Reports() const;

  // Only those that meet `demand`, if there is one.
  v1::ListWorkersResponse List(const std::optional<Demand>& demand) const;

 private:
  std::string FreeName(const std::string& wish) const;

  const double lease_s_;
  std::map<LinkId, Entry> entries_;
  std::vector<Worker*> workers_;
  LinkId last_id_ = 0;
  TimePoint next_check_ = kNever;
};

}  // namespace kdyno

#endif  // KDYNO_SERVER_QUEUE_ROSTER_H_
