#include "server/tuning/records.h"

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <optional>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/base/status_macros.h"
#include "server/tuning/placement.h"
#include "server/tuning/ranking.h"
#include "server/tuning/spec.h"

namespace kdyno {
namespace {

// The most recent ones. Each costs a look at all of its records.
constexpr int kMaxLikeShapes = 128;
constexpr size_t kExportMessageBytes = 512 << 10;
constexpr size_t kMaxAlternatives = 5;

bool IsClients(const Series& series) { return series.device_model.starts_with(kRunnerModelPrefix); }

int64_t ThreadsOf(const Target& target) { return target.GetInt("num-cores").value_or(1); }

// A record under the label by which the caller knows its op.
absl::StatusOr<v1::Record> Read(TuningStore& store, int64_t serial, const v1::Workload& labelled) {
  KDYNO_ASSIGN_OR_RETURN(v1::Record record, store.ReadRecord(serial));
  std::string& spelling = *record.mutable_workload()->mutable_spelling();
  spelling.replace(0, spelling.find(':'), labelled.spelling(), 0, labelled.spelling().find(':'));
  return record;
}

// A program that was wrong on one of the farm's models, warm or cold, is trusted on none.
absl::StatusOr<std::vector<RecordSummary>> Condemning(TuningStore& store, const Series& series,
                                                      std::span<const Series> all) {
  std::vector<RecordSummary> condemning;
  for (const Series& other : all) {
    if (other.workload != series.workload || other.target != series.target) continue;
    if (IsClients(other) && other.device_model != series.device_model) continue;
    KDYNO_ASSIGN_OR_RETURN(const std::vector<RecordSummary> records, store.Summarize(other));
    for (const RecordSummary& record : records) {
      if (Condemns(record.status)) condemning.push_back(record);
    }
  }
  return condemning;
}

struct Standing {
  std::optional<RecordSummary> best;
  int64_t trials = 0;
};

absl::StatusOr<Standing> StandingOf(TuningStore& store, const Series& series,
                                    std::span<const Series> all) {
  KDYNO_ASSIGN_OR_RETURN(const std::vector<RecordSummary> records, store.Summarize(series));
  KDYNO_ASSIGN_OR_RETURN(const std::vector<RecordSummary> wrong, Condemning(store, series, all));
  std::set<std::string> condemned;
  for (const RecordSummary& record : wrong) condemned.insert(record.program);
  std::set<std::string_view> programs;
  for (const RecordSummary& record : records) programs.insert(record.program);
  const RecordSummary* const best = ChooseBest(records, condemned);
  return Standing{best ? std::optional(*best) : std::nullopt, std::ssize(programs)};
}

bool Matches(const Series& series, const Demand& demand, bool cold) {
  if (series.cold != cold) return false;
  if (demand.device_model.empty() ? IsClients(series)
                                  : demand.device_model != series.device_model) {
    return false;
  }
  const absl::StatusOr<Target> tuned = Target::Parse(series.target);
  return tuned.ok() && ThreadsOf(*tuned) == demand.threads && Serves(*tuned, demand.target);
}

std::string Describe(const Series& series) {
  std::string text = absl::StrCat("'", series.device_model, "'");
  if (const absl::StatusOr<Target> target = Target::Parse(series.target); target.ok()) {
    absl::StrAppend(&text, " with ", target->kind().name);
    if (const auto cpu = target->GetString("mcpu")) absl::StrAppend(&text, " -mcpu=", *cpu);
    absl::StrAppend(&text, " -num-cores=", ThreadsOf(*target));
  }
  return series.cold ? text + ", cold" : text;
}

absl::Status NoRecord(const v1::Workload& workload, std::span<const Series> all) {
  const WorkloadKey key = WorkloadKey::Of(workload);
  std::vector<std::string> places, shapes;
  for (const Series& series : all) {
    const bool same = series.workload == key;
    std::vector<std::string>& list = same ? places : shapes;
    const std::string entry = same ? Describe(series) : series.workload.fields;
    if (list.size() < kMaxAlternatives && std::ranges::count(list, entry) == 0)
      list.push_back(entry);
  }
  std::string there;
  if (!places.empty()) {
    there = absl::StrCat(" for this target (it was tuned on ", absl::StrJoin(places, "; "), ")");
  } else if (!shapes.empty()) {
    there = absl::StrCat(" (its op was tuned with ", absl::StrJoin(shapes, "; "), ")");
  }
  return absl::NotFoundError(absl::StrCat("there is no record of ", workload.spelling(), there,
                                          ": run `kdyno tune`, or import records"));
}

}  // namespace

absl::StatusOr<v1::GetBestResponse> GetBest(TuningStore& store, std::string_view owner,
                                            const v1::GetBestRequest& request,
                                            std::span<const std::string> connected_models) {
  KDYNO_ASSIGN_OR_RETURN(const v1::Workload workload, Canonical(request.workload()));
  KDYNO_ASSIGN_OR_RETURN(const Demand demand, ResolvePlacement(request.placement()));
  const WorkloadKey key = WorkloadKey::Of(workload);
  KDYNO_ASSIGN_OR_RETURN(const std::vector<Series> all, store.ListSeries(owner, key.op));

  std::vector<Series> matching = all;
  std::erase_if(matching, [&](const Series& series) {
    return series.workload != key || !Matches(series, demand, request.cold());
  });
  if (matching.empty()) return NoRecord(workload, all);
  std::ranges::stable_partition(matching, [&](const Series& series) {
    return std::ranges::count(connected_models, series.device_model) > 0;
  });

  // One model may have been tuned for under several targets, all of which it runs.
  const std::string& model = matching.front().device_model;
  Standing total;
  for (const Series& series : matching) {
    if (series.device_model != model) continue;
    KDYNO_ASSIGN_OR_RETURN(const Standing standing, StandingOf(store, series, all));
    total.trials += standing.trials;
    if (standing.best && (!total.best || standing.best->time_s < total.best->time_s)) {
      total.best = standing.best;
    }
  }
  if (!total.best) {
    return absl::NotFoundError(absl::StrCat("every program of ", workload.spelling(), " on '",
                                            model,
                                            "' has failed: `kdyno records export` tells how"));
  }
  v1::GetBestResponse response;
  response.set_trials(total.trials);
  KDYNO_ASSIGN_OR_RETURN(*response.mutable_record(), Read(store, total.best->serial, workload));
  return response;
}

absl::StatusOr<std::vector<v1::Record>> RecallRecords(TuningStore& store, const v1::Tuning& job,
                                                      const v1::Workload& workload) {
  const WorkloadKey key = WorkloadKey::Of(workload);
  KDYNO_ASSIGN_OR_RETURN(const std::vector<Series> all, store.ListSeries(job.owner(), key.op));
  const v1::TuneSpec& spec = job.spec();
  Series home = {};
  home.workload = key;
  home.target = spec.placement().target();
  home.device_model = spec.placement().device_model();
  KDYNO_ASSIGN_OR_RETURN(std::vector<RecordSummary> wanted, Condemning(store, home, all));
  int like_shapes = 0;
  for (const Series& series : all) {
    if (series.target != home.target || series.device_model != home.device_model ||
        series.cold != spec.cold()) {
      continue;
    }
    if (series.workload == key) {
      KDYNO_ASSIGN_OR_RETURN(const std::vector<RecordSummary> own, store.Summarize(series));
      std::ranges::copy_if(own, std::back_inserter(wanted), [&](const RecordSummary& record) {
        if (Condemns(record.status)) return false;  // It is there already.
        // What met another job's limits may be within this one's.
        return record.source.id == job.id() ||
               (!spec.ignore_records() && record.status == v1::STATUS_OK);
      });
    } else if (!spec.ignore_records() && ++like_shapes <= kMaxLikeShapes) {
      KDYNO_ASSIGN_OR_RETURN(const Standing standing, StandingOf(store, series, all));
      if (standing.best) wanted.push_back(*standing.best);
    }
  }
  std::vector<v1::Record> records;
  for (const RecordSummary& summary : wanted) {
    KDYNO_ASSIGN_OR_RETURN(records.emplace_back(), Read(store, summary.serial, workload));
    records.back().set_cold(spec.cold());
  }
  return records;
}

absl::Status ExportRecords(TuningStore& store, std::string_view owner,
                           const v1::ExportRecordsRequest& request,
                           absl::FunctionRef<absl::Status(const v1::ExportRecordsResponse&)> send) {
  std::optional<WorkloadKey> key;
  if (request.workload().ByteSizeLong() > 0) {
    KDYNO_ASSIGN_OR_RETURN(const v1::Workload workload, Canonical(request.workload()));
    key = WorkloadKey::Of(workload);
  }
  std::optional<Target> target;
  if (!request.target().empty()) {
    KDYNO_ASSIGN_OR_RETURN(target, Target::Parse(request.target()));
  }
  const auto has_target = [&](const Series& series) {
    const absl::StatusOr<Target> tuned = Target::Parse(series.target);
    return tuned.ok() && Serves(*tuned, *target) &&
           target->GetInt("num-cores").value_or(ThreadsOf(*tuned)) == ThreadsOf(*tuned);
  };

  // Whatever is added meanwhile is left out, so that a later export begins with this one.
  KDYNO_ASSIGN_OR_RETURN(const int64_t last, store.LastRecord());
  KDYNO_ASSIGN_OR_RETURN(const std::vector<Series> all,
                         store.ListSeries(owner, key ? key->op : ""));
  std::set<int64_t> serials;
  for (const Series& series : all) {
    if ((key && series.workload != key) || (target && !has_target(series))) continue;
    KDYNO_ASSIGN_OR_RETURN(const std::vector<RecordSummary> records, store.Summarize(series));
    for (const RecordSummary& record : records) {
      if (record.serial <= last) serials.insert(record.serial);
    }
  }

  for (auto next = serials.begin(); next != serials.end();) {
    v1::ExportRecordsResponse response;
    for (size_t bytes = 0; next != serials.end() && bytes < kExportMessageBytes; ++next) {
      KDYNO_ASSIGN_OR_RETURN(*response.add_records(), store.ReadRecord(*next));
      bytes += response.records().rbegin()->ByteSizeLong();
    }
    KDYNO_RETURN_IF_ERROR(send(response));
  }
  return absl::OkStatus();
}

}  // namespace kdyno
