#include "client/cli/output/tuned.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "client/cli/output/report.h"
#include "client/cli/output/table.h"
#include "client/cli/output/terminal.h"
#include "core/base/text.h"
#include "core/target/target.h"

namespace kdyno {
namespace {

// "matmul:m=8,n=4" gives "matmul_m8_n4".
std::string AsIdentifier(std::string_view text) {
  std::string name = absl::StrReplaceAll(text, {{"=", ""}});
  std::ranges::replace_if(name, [](char c) { return !absl::ascii_isalnum(c); }, '_');
  return name.empty() || absl::ascii_isdigit(name[0]) ? "op_" + name : name;
}

// Other clients label their tasks as they like. The names that were given are kept first.
void NameAll(std::vector<Tuned>& tuned) {
  std::set<std::string> taken;
  for (const bool given : {true, false}) {
    for (Tuned& one : tuned) {
      if (one.task.name().empty() == given) continue;
      const std::string stem =
          AsIdentifier(given ? one.task.name() : one.task.workload().spelling());
      one.name = stem;
      for (int n = 2; !taken.insert(absl::AsciiStrToLower(one.name)).second; ++n) {
        one.name = absl::StrCat(stem, "_", n);
      }
    }
  }
}

JsonObject WithTotals(JsonObject json, const Totals& totals) {
  if (totals.time_s) json.Add("time_s", *totals.time_s).Add("gflops", totals.gflops);
  JsonObject failures;
  for (const auto& [status, count] : totals.failures) failures.Add(status, count);
  return json.Add("checked", totals.time_s && totals.checked)
      .Add("trials", totals.trials)
      .Add("failures", failures);
}

void AddDevice(const v1::Record& best, JsonObject& json) {
  json.Add("target", RawJson{best.target()}).Add("device_model", best.device_model());
}

}  // namespace

std::vector<Tuned> TunedOf(const v1::TuneSpec& spec, const v1::TuneProgress& progress) {
  std::vector<Tuned> tuned(spec.tasks_size());
  for (int i = 0; i < spec.tasks_size(); ++i) {
    tuned[i].task = spec.tasks(i);
    if (i < progress.tasks_size()) tuned[i].progress = progress.tasks(i);
  }
  if (tuned.size() != 1 || !tuned[0].task.name().empty()) NameAll(tuned);
  return tuned;
}

Totals TotalsOf(std::span<const Tuned> tuned) {
  Totals totals;
  double seconds = 0;
  double gigaflop = 0;
  bool complete = true;
  for (const Tuned& one : tuned) {
    const v1::Record& best = one.progress.best();
    complete &= one.progress.has_best();
    const double weight = tuned.size() > 1 ? one.task.weight() : 1;
    seconds += weight * best.time_s();
    gigaflop += weight * best.time_s() * best.gflops();
    totals.checked &= best.checked();
    totals.simulated |= best.has_simulation();
    totals.trials += one.progress.trials();
    for (const auto& [status, count] : one.progress.failures()) totals.failures[status] += count;
  }
  if (complete) totals.time_s = seconds;
  if (complete && seconds > 0) totals.gflops = gigaflop / seconds;
  return totals;
}

std::string StateName(v1::TuningState state) {
  return absl::AsciiStrToLower(absl::StripPrefix(v1::TuningState_Name(state), "TUNING_STATE_"));
}

std::string FailuresText(const Failures& failures) {
  if (failures.empty()) return "none";
  return absl::StrJoin(failures, ", ", [](std::string* out, const auto& failure) {
    absl::StrAppend(out, failure.second, " ", failure.first);
  });
}

std::string TitleOf(std::span<const Tuned> tuned) {
  if (tuned.empty()) return "";
  const v1::TuneTask& first = tuned[0].task;
  return absl::StrCat(first.name().empty() ? first.workload().spelling() : first.name(),
                      tuned.size() > 1 ? absl::StrCat(" and ", tuned.size() - 1, " more") : "");
}

std::string SpeedText(double time_s, double gflops) {
  return absl::StrCat(FormatSeconds(time_s),
                      gflops > 0 ? absl::StrCat(", ", GflopsText(gflops), " GFLOP/s") : "");
}

std::string DeviceText(const v1::Record& record) {
  const absl::StatusOr<Target> target = Target::Parse(record.target());
  const std::optional<int64_t> threads =
      target.ok() ? target->GetInt(target->kind().threads_option) : std::nullopt;
  return absl::StrCat(record.device_model(), threads ? ", " + Counted(*threads, "thread") : "",
                      record.cold() ? ", cold caches" : "");
}

std::string TunedJson(const JsonObject& common, std::span<const Tuned> tuned) {
  std::string lines;
  for (const Tuned& one : tuned) {
    JsonObject json = common;
    if (!one.name.empty()) json.Add("name", one.name);
    json.Add("workload", one.task.workload().spelling()).Add("weight", one.task.weight());
    json = WithTotals(json, TotalsOf({&one, 1}));
    json.Add("final_rounds", one.progress.best().final_rounds());
    if (const v1::Record& best = one.progress.best(); best.has_simulation()) {
      AddSimulation(best.simulation(), json);
    }
    AddDevice(one.progress.best(), json);
    if (!one.files.empty()) json.Add("files", one.files);
    lines += json.Line();
  }
  if (tuned.size() < 2) return lines;
  JsonObject json = WithTotals(JsonObject(common).Add("workloads", tuned.size()), TotalsOf(tuned));
  if (tuned[0].progress.best().has_simulation()) AddSimulation({}, json);
  AddDevice(tuned[0].progress.best(), json);
  return lines + json.Line();
}

std::string TunedText(std::span<const Tuned> tuned) {
  const Totals all = TotalsOf(tuned);
  const bool several = tuned.size() > 1;
  const bool named = std::ranges::any_of(tuned, [](auto& one) { return !one.task.name().empty(); });
  Table table({"name", "workload", ">weight", ">packets", ">time", ">share", ">GFLOP/s", ">trials",
               "checked"});
  const auto add = [&](std::string name, std::string workload, std::optional<double> weight,
                       const Totals& row, int64_t packets = 0) {
    const bool has_share = several && weight && all.time_s > 0;
    table.AddRow(
        {std::move(name), std::move(workload), several && weight ? absl::StrCat(*weight) : "",
         packets > 0 ? absl::StrCat(packets) : "", row.time_s ? FormatSeconds(*row.time_s) : "-",
         has_share ? absl::StrFormat("%.0f%%", 100 * *weight * *row.time_s / *all.time_s) : "",
         GflopsText(row.gflops), absl::StrCat(row.trials),
         row.time_s ? (row.checked ? "yes" : "no") : "-"});
  };
  std::set<std::string> devices;
  std::string simulation_note;
  for (const Tuned& one : tuned) {
    add(named ? one.name : "", one.task.workload().spelling(), one.task.weight(),
        TotalsOf({&one, 1}), one.progress.best().simulation().packets());
    if (one.progress.best().has_simulation()) {
      simulation_note = SimulationNote(one.progress.best().simulation());
    }
    if (one.progress.has_best()) devices.insert(DeviceText(one.progress.best()));
  }
  if (several) add("", "weighted total", std::nullopt, all);
  table.DropEmptyColumns();

  std::string notes;
  if (!devices.empty()) notes = "Measured on " + absl::StrJoin(devices, " and on ") + ".\n";
  notes += simulation_note;
  if (!all.failures.empty()) notes += "Failed candidates: " + FailuresText(all.failures) + ".\n";
  return absl::StrCat(table.ToString(), notes.empty() ? "" : "\n", Printable(notes));
}

std::string ExportText(std::span<const Tuned> tuned) {
  const auto is_exported = [](const Tuned& one) { return !one.files.empty(); };
  const auto first = std::ranges::find_if(tuned, is_exported);
  if (first == tuned.end()) return "";
  const auto others = std::ranges::count_if(tuned, is_exported) - 1;
  return absl::StrCat("Exported ", absl::StrJoin(first->files, ", "),
                      others > 0 ? absl::StrCat(", and ", others, " more likewise") : "", ".\n");
}

std::string ProgressText(const v1::Tuning& tuning) {
  const v1::TuneSpec& spec = tuning.spec();
  const std::vector<Tuned> tuned = TunedOf(spec, tuning.progress());
  const Totals totals = TotalsOf(tuned);
  std::string text = absl::StrFormat("%.0f", tuning.progress().elapsed_s());
  if (spec.time_s() > 0) absl::StrAppend(&text, "/", spec.time_s());
  absl::StrAppend(&text, " s, ",
                  spec.trials() > 0 ? absl::StrCat(totals.trials, "/", spec.trials(), " trials")
                                    : Counted(totals.trials, "trial"));
  if (totals.time_s) {
    absl::StrAppend(&text, ", best ", SpeedText(*totals.time_s, totals.gflops),
                    totals.simulated ? ", simulated" : "");
  } else if (tuned.size() > 1) {
    const auto found = std::ranges::count_if(tuned, [](auto& t) { return t.progress.has_best(); });
    absl::StrAppend(&text, ", kernels for ", found, " of ", tuned.size());
  }
  if (!totals.failures.empty()) absl::StrAppend(&text, " (", FailuresText(totals.failures), ")");
  return Printable(text);
}

}  // namespace kdyno
