// How the farm stands, and what it has done since the coordinator started. The queue keeps these
// counts as inputs move, so a census costs the same with a million of them as with none.
#ifndef KDYNO_SERVER_QUEUE_CENSUS_H_
#define KDYNO_SERVER_QUEUE_CENSUS_H_

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "core/target/target.h"
#include "kdyno/v1/result.pb.h"
#include "kdyno/v1/worker.pb.h"

namespace kdyno {

// The sort of machine that a target needs: its kind, or "llvm-aarch64" for an ARM triple. Users can
// spell endless targets, but there are only these few families.
std::string FamilyOf(const Target& target);
std::vector<std::string> AllFamilies();

// Unfinished inputs.
struct Depth {
  int64_t queued = 0;
  int64_t running = 0;
};

// How long inputs waited, from their batch's arrival to their start on a worker.
struct Waits {
  static constexpr std::array kBounds = {0.01, 0.1,  0.5,  1.0,   2.5,    5.0,
                                         10.0, 30.0, 60.0, 300.0, 1800.0, 7200.0};

  void Add(double wait_s, int64_t inputs);

  // Those up to each bound and over the one before, and last those over all.
  std::array<int64_t, kBounds.size() + 1> counts = {};
  double sum_s = 0;
};

// These only grow.
struct Totals {
  void CountResult(v1::Status status);

  std::array<int64_t, v1::Status_ARRAYSIZE> results = {};  // By status.
  std::map<std::string, double> device_seconds;            // By family.
  int64_t lost_groups = 0;
  int64_t requeued_inputs = 0;  // Of those groups.
  Waits waits;
};

enum class WorkerState : uint8_t { kIdle, kBusy, kDrained, kPaused, kFailing };
// In the same order.
inline constexpr std::array<std::string_view, 5> kWorkerStateNames = {"idle", "busy", "drained",
                                                                      "paused", "failing"};

struct WorkerReport {
  std::string_view state_name() const { return kWorkerStateNames[static_cast<int>(state)]; }

  v1::WorkerInfo info;
  std::string family;
  WorkerState state;
  std::string trouble;  // Why it is paused or failing.
  int busy_slots;
  int64_t finished;
};

struct Census {
  std::map<std::string, Depth> families;  // All of them.
  std::map<std::string, Depth> owners;    // Those with unfinished inputs.
  std::vector<WorkerReport> workers;      // In the order in which they joined.
  Totals totals;
  bool store_is_failing = false;
};

}  // namespace kdyno

#endif  // KDYNO_SERVER_QUEUE_CENSUS_H_
