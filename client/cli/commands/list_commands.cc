#include "client/cli/commands/list_commands.h"

#include <algorithm>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/time.h"
#include "client/cli/output/json.h"
#include "client/cli/output/table.h"
#include "client/cli/output/terminal.h"
#include "client/cli/output/tuned.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"
#include "core/target/tags.h"
#include "core/target/target.h"
#include "core/target/target_kind.h"

namespace kdyno {
namespace {

ExitStatus PrintListing(const Session& session, const std::string& lines, std::string_view text,
                        std::string_view if_empty) {
  if (session.options().json) {
    Print(lines);
  } else if (lines.empty()) {
    Say(if_empty);
  } else {
    Print(text);
  }
  return ExitStatus::kSuccess;
}

template <typename Request>
Request ListRequest(const Options& options) {
  Request request;
  request.set_limit(options.limit);
  request.set_unfinished_only(options.unfinished);
  return request;
}

struct JobRow {
  absl::Time created;
  Table* table;
  std::vector<std::string> cells;
  JsonObject json;
};

// What batches and tuning jobs have in common.
template <typename Job>
JobRow StartRow(const Job& job, std::string_view kind, std::string_view name, Table& table) {
  const absl::Time created = absl::FromUnixSeconds(job.create_time().seconds()) +
                             absl::Nanoseconds(job.create_time().nanos());
  return {created,
          &table,
          {job.id(), absl::FormatTime("%Y-%m-%d %H:%M:%S", created, absl::LocalTimeZone()),
           job.owner()},
          JsonObject()
              .Add("id", job.id())
              .Add("kind", kind)
              .Add("owner", job.owner())
              .Add("name", name)
              .Add("create_time",
                   absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", created, absl::UTCTimeZone()))};
}

std::string SecondsOrDash(double seconds) { return seconds > 0 ? FormatSeconds(seconds) : "-"; }

JobRow RowOf(const v1::Batch& batch, Table& table) {
  JobRow row = StartRow(batch, "batch", batch.name(), table);
  row.cells.insert(row.cells.end(), {absl::StrCat(batch.queued()), absl::StrCat(batch.running()),
                                     absl::StrCat(batch.ok()), absl::StrCat(batch.failed()),
                                     SecondsOrDash(batch.device_seconds()), batch.name()});
  row.json.Add("queued", batch.queued())
      .Add("running", batch.running())
      .Add("ok", batch.ok())
      .Add("failed", batch.failed())
      .Add("device_seconds", batch.device_seconds());
  return row;
}

JobRow RowOf(const v1::Tuning& tuning, Table& table) {
  const std::vector<Tuned> tuned = TunedOf(tuning.spec(), tuning.progress());
  const Totals totals = TotalsOf(tuned);
  const double elapsed_s = tuning.progress().elapsed_s();
  const std::string best =
      SecondsOrDash(totals.time_s.value_or(0)) + (totals.simulated ? " (simulated)" : "");
  JobRow row = StartRow(tuning, "tuning", TitleOf(tuned), table);
  row.cells.insert(row.cells.end(), {StateName(tuning.state()), absl::StrCat(totals.trials),
                                     SecondsOrDash(elapsed_s), best, TitleOf(tuned)});
  row.json.Add("state", StateName(tuning.state()))
      .Add("message", tuning.message())
      .Add("elapsed_s", elapsed_s)
      .Add("trials", totals.trials);
  if (totals.time_s) row.json.Add("time_s", *totals.time_s);
  if (totals.simulated) row.json.Add("simulated", true);
  return row;
}

// "sm_80" or "znver4".
std::string ProcessorOf(const Target& target) {
  return target.GetString("arch").value_or(target.GetString("mcpu").value_or(""));
}

}  // namespace

absl::StatusOr<ExitStatus> JobsCommand(Session& session) {
  const Options& options = session.options();
  if (options.limit < 1) return absl::InvalidArgumentError("--limit: give 1 or more");
  KDYNO_ASSIGN_OR_RETURN(const auto batches, session.Call<v1::ListBatchesResponse>(
                                                 ListRequest<v1::ListBatchesRequest>(options)));
  KDYNO_ASSIGN_OR_RETURN(const auto tunings, session.Call<v1::ListTuningsResponse>(
                                                 ListRequest<v1::ListTuningsRequest>(options)));
  Table batch_table({"batch", "created", "owner", ">queued", ">running", ">ok", ">failed",
                     ">device time", "first kernel"});
  Table tuning_table(
      {"tuning", "created", "owner", "state", ">trials", ">spent", ">best", "workload"});
  std::vector<JobRow> rows;
  for (const v1::Batch& batch : batches.batches()) rows.push_back(RowOf(batch, batch_table));
  for (const v1::Tuning& tuning : tunings.tunings()) rows.push_back(RowOf(tuning, tuning_table));
  std::ranges::stable_sort(rows, std::greater(), &JobRow::created);

  std::string lines;
  for (const JobRow& row : std::span(rows).first(std::min<size_t>(rows.size(), options.limit))) {
    row.table->AddRow(row.cells);
    lines += row.json.Line();
  }
  std::vector<std::string> tables;
  for (Table* table : {&tuning_table, &batch_table}) {
    table->DropEmptyColumns();
    if (!table->empty()) tables.push_back(table->ToString());
  }
  return PrintListing(session, lines, absl::StrJoin(tables, "\n"), "no jobs");
}

absl::StatusOr<ExitStatus> WorkersCommand(Session& session) {
  KDYNO_ASSIGN_OR_RETURN(const auto response,
                         session.Call<v1::ListWorkersResponse>(v1::ListWorkersRequest()));
  Table table({"worker", "device", ">slots", ">memory", ">leased", ">finished", "sandboxed",
               "labels", "paused"});
  std::string lines;
  for (const v1::Worker& worker : response.workers()) {
    const v1::WorkerInfo& info = worker.info();
    const std::map<std::string, std::string> labels(info.labels().begin(), info.labels().end());
    table.AddRow({info.name(), info.device_model(), absl::StrCat(info.slots()),
                  FormatBytes(info.memory_bytes()), absl::StrCat(worker.leased()),
                  absl::StrCat(worker.finished()), info.sandboxed() ? "yes" : "no",
                  absl::StrJoin(labels, " ", absl::PairFormatter("=")),
                  Printable(worker.paused())});
    JsonObject labels_json;
    for (const auto& [key, value] : labels) labels_json.Add(key, value);
    lines += JsonObject()
                 .Add("name", info.name())
                 .Add("target", RawJson{info.target()})
                 .Add("device_model", info.device_model())
                 .Add("labels", labels_json)
                 .Add("slots", info.slots())
                 .Add("memory_bytes", info.memory_bytes())
                 .Add("sandboxed", info.sandboxed())
                 .Add("version", info.version())
                 .Add("leased", worker.leased())
                 .Add("finished", worker.finished())
                 .Add("paused", worker.paused())
                 .Line();
  }
  table.DropEmptyColumns();
  return PrintListing(session, lines, table.ToString(),
                      "no worker is connected: start one with `kdyno worker`");
}

absl::StatusOr<ExitStatus> TargetCommand(const Session& session) {
  KDYNO_ASSIGN_OR_RETURN(const Target target,
                         Target::Parse(absl::StrJoin(session.options().operands, " ")));
  Print(target.ToJson() + "\n");
  return ExitStatus::kSuccess;
}

absl::StatusOr<ExitStatus> TargetsCommand(const Session& session) {
  Table kinds({"kind", "options"});
  std::string lines;
  for (const TargetKind* kind : TargetKinds()) {
    std::vector<std::string> options;
    options.reserve(kind->options.size());
    for (const OptionSpec& option : kind->options) options.push_back(option.name);
    kinds.AddRow({kind->name, absl::StrJoin(options, " ")});
    lines +=
        JsonObject().Add("name", kind->name).Add("kind", kind->name).Add("options", options).Line();
  }
  Table tags({"tag", "kind", "processor"});
  for (const auto& [name, options] : TargetTags()) {
    KDYNO_ASSIGN_OR_RETURN(const Target target, Target::Parse(name));
    tags.AddRow({name, target.kind().name, ProcessorOf(target)});
    lines += JsonObject()
                 .Add("name", name)
                 .Add("kind", target.kind().name)
                 .Add("target", RawJson{target.ToJson()})
                 .Line();
  }
  Print(session.options().json ? lines : absl::StrCat(kinds.ToString(), "\n", tags.ToString()));
  return ExitStatus::kSuccess;
}

}  // namespace kdyno
