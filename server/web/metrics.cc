#include "server/web/metrics.h"

#include <vector>

#include "core/base/version.h"
#include "core/runner/result.h"
#include "prometheus/counter.h"
#include "prometheus/gauge.h"
#include "prometheus/histogram.h"
#include "prometheus/registry.h"
#include "prometheus/text_serializer.h"

namespace kdyno {
namespace {

using prometheus::Registry;

auto& Gauges(Registry& registry, const char* name, const char* help) {
  return prometheus::BuildGauge().Name(name).Help(help).Register(registry);
}

auto& Counters(Registry& registry, const char* name, const char* help) {
  return prometheus::BuildCounter().Name(name).Help(help).Register(registry);
}

void AddQueue(const Census& census, Registry& registry) {
  auto& queued = Gauges(registry, "kdyno_queued_inputs",
                        "Inputs that have yet to start. At least 1 while a client or a tuning job "
                        "waits for a worker to build for.");
  auto& running = Gauges(registry, "kdyno_running_inputs", "Inputs that a worker has started.");
  for (const auto& [family, depth] : census.families) {
    queued.Add({{"target", family}}).Set(depth.queued);
    running.Add({{"target", family}}).Set(depth.running);
  }
  Gauges(registry, "kdyno_store_failing", "1 while results cannot be stored, as on a full disk.")
      .Add({})
      .Set(census.store_is_failing ? 1 : 0);
}

void AddWorkers(const Census& census, Registry& registry) {
  auto& workers = Gauges(registry, "kdyno_workers", "Connected workers.");
  auto& slots =
      Gauges(registry, "kdyno_slots", "Groups that the connected workers can run at once.");
  auto& busy = Gauges(registry, "kdyno_busy_slots", "Slots that run a group.");
  for (const auto& [family, depth] : census.families) {
    for (const std::string_view state : kWorkerStateNames) {
      workers.Add({{"target", family}, {"state", std::string(state)}});
    }
    slots.Add({{"target", family}});
    busy.Add({{"target", family}});
  }
  for (const WorkerReport& worker : census.workers) {
    workers.Add({{"target", worker.family}, {"state", std::string(worker.state_name())}})
        .Increment();
    slots.Add({{"target", worker.family}}).Increment(worker.info.slots());
    busy.Add({{"target", worker.family}}).Increment(worker.busy_slots);
  }
}

void AddTotals(const Census& census, Registry& registry) {
  const Totals& totals = census.totals;
  auto& results = Counters(registry, "kdyno_results_total", "Inputs that have ended.");
  for (int status = 0; status < std::ssize(totals.results); ++status) {
    results.Add({{"status", StatusName(static_cast<v1::Status>(status))}})
        .Increment(totals.results[status]);
  }
  auto& used = Counters(registry, "kdyno_device_seconds_total",
                        "Device time that groups took, once for each slot that they held.");
  for (const auto& [family, depth] : census.families) used.Add({{"target", family}});
  for (const auto& [family, seconds] : totals.device_seconds) {
    used.Add({{"target", family}}).Increment(seconds);
  }
  Counters(registry, "kdyno_lost_groups_total",
           "Groups whose worker was lost, or could not run them.")
      .Add({})
      .Increment(totals.lost_groups);
  Counters(registry, "kdyno_requeued_inputs_total", "Inputs of lost groups that were queued again.")
      .Add({})
      .Increment(totals.requeued_inputs);
  prometheus::BuildHistogram()
      .Name("kdyno_wait_seconds")
      .Help("From an input's arrival to each start of it on a worker.")
      .Register(registry)
      .Add({}, std::vector<double>(Waits::kBounds.begin(), Waits::kBounds.end()))
      .ObserveMultiple({totals.waits.counts.begin(), totals.waits.counts.end()},
                       totals.waits.sum_s);
}

}  // namespace

std::string FormatMetrics(const Census& census, const Tunings::Unfinished& tunings) {
  Registry registry;
  Gauges(registry, "kdyno_build_info", "Always 1.").Add({{"version", kVersion}}).Set(1);
  AddQueue(census, registry);
  AddWorkers(census, registry);
  AddTotals(census, registry);
  auto& jobs = Gauges(registry, "kdyno_tuning_jobs", "Unfinished tuning jobs.");
  jobs.Add({{"state", "running"}}).Set(tunings.running);
  jobs.Add({{"state", "waiting"}}).Set(tunings.waiting);
  return prometheus::TextSerializer().Serialize(registry.Collect());
}

}  // namespace kdyno
