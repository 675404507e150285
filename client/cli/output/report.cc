#include "client/cli/output/report.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <set>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "client/cli/output/table.h"
#include "core/base/text.h"
#include "core/runner/result.h"

namespace kdyno {
namespace {

constexpr size_t kMaxNamesPerNote = 4;
constexpr size_t kMaxOutputLines = 10;

std::string VerdictName(v1::Verdict verdict) {
  return absl::AsciiStrToLower(absl::StripPrefix(v1::Verdict_Name(verdict), "VERDICT_"));
}

void AddComparison(const v1::Comparison& comparison, JsonObject& json) {
  json.Add("verdict", VerdictName(comparison.verdict()))
      .Add("speedup", comparison.speedup())
      .Add("speedup_low", comparison.speedup_low())
      .Add("speedup_high", comparison.speedup_high());
}

JsonObject MethodJson(const v1::Method& method) {
  return JsonObject()
      .Add("timing", method.timing())
      .Add("calls_per_sample", method.calls_per_sample())
      .Add("cpus", method.cpus())
      .Add("cold", method.cold())
      .Add("sandboxed", method.sandboxed());
}

JsonObject MismatchJson(const v1::Mismatch& mismatch) {
  return JsonObject()
      .Add("argument", mismatch.argument())
      .Add("index", mismatch.index())
      .Add("actual", mismatch.actual())
      .Add("expected", mismatch.expected())
      .Add("tolerance", mismatch.tolerance())
      .Add("count", mismatch.count());
}

JsonObject GpuJson(const v1::GpuUsage& gpu) {
  JsonObject json;
  if (gpu.has_registers()) json.Add("registers", gpu.registers());
  if (gpu.has_shared_bytes()) json.Add("shared_bytes", gpu.shared_bytes());
  if (gpu.has_local_bytes()) json.Add("local_bytes", gpu.local_bytes());
  if (gpu.has_spill_bytes()) json.Add("spill_bytes", gpu.spill_bytes());
  if (gpu.has_sm_clock_mhz()) json.Add("sm_clock_mhz", gpu.sm_clock_mhz());
  if (gpu.has_memory_clock_mhz()) json.Add("memory_clock_mhz", gpu.memory_clock_mhz());
  return json.Add("throttled_samples", gpu.throttled_samples())
      .Add("throttle_reasons", gpu.throttle_reasons());
}

JsonObject BuildJson(const v1::Build& build) {
  JsonObject json = JsonObject().Add("compiler", build.compiler()).Add("flags", build.flags());
  if (build.has_spill_bytes()) json.Add("spill_bytes", build.spill_bytes());
  return json;
}

std::vector<std::string> GpuCells(const v1::GpuUsage& gpu) {
  return {gpu.has_registers() ? absl::StrCat(gpu.registers()) : "-",
          gpu.has_shared_bytes() ? FormatBytes(gpu.shared_bytes()) : "-",
          gpu.has_spill_bytes() ? FormatBytes(gpu.spill_bytes()) : "-"};
}

std::string Indented(std::string_view text, std::string_view prefix, size_t max_lines) {
  text = absl::StripTrailingAsciiWhitespace(text);
  if (text.empty()) return "";
  std::vector<std::string_view> lines = absl::StrSplit(text, absl::MaxSplits('\n', max_lines));
  if (lines.size() > max_lines) lines.back() = "...";
  return absl::StrCat(prefix, absl::StrJoin(lines, absl::StrCat("\n", prefix)), "\n");
}

using Ranking = std::vector<const v1::RunnerFuture*>;

// The sound results, each kind with the fastest first. No kind's times compare with another's.
struct Rankings {
  Ranking real;
  Ranking emulated;
  Ranking counted;
};

Rankings Rank(std::span<const v1::RunnerFuture> futures) {
  Rankings all;
  for (const v1::RunnerFuture& future : futures) {
    const RunnerResult& result = future.result();
    if (result.status() != v1::STATUS_OK) continue;
    switch (TimeKindOf(result)) {
      case TimeKind::kMeasured:
        all.real.push_back(&future);
        break;
      case TimeKind::kEmulated:
        all.emulated.push_back(&future);
        break;
      case TimeKind::kCounted:
        all.counted.push_back(&future);
        break;
    }
  }
  for (Ranking* ranked : {&all.real, &all.emulated, &all.counted}) {
    std::ranges::stable_sort(*ranked, {}, [](auto* future) { return future->result().time_s(); });
  }
  return all;
}

std::string CountsText(const Ranking& ranked) {
  Table table({"kernel", ">packets", ">vs best", ">instructions", ">HVX", ">time", "checked"});
  std::set<std::string> models;
  const RunnerResult& best = ranked[0]->result();
  for (const v1::RunnerFuture* future : ranked) {
    const RunnerResult& result = future->result();
    const v1::Simulation& counts = result.simulation();
    table.AddRow({future->name(), absl::StrCat(counts.packets()),
                  absl::StrFormat("%.2fx", result.time_s() / best.time_s()),
                  absl::StrCat(counts.instructions()), absl::StrCat(counts.hvx_instructions()),
                  FormatSeconds(result.time_s()), result.checked() ? "yes" : "no"});
    models.insert(result.device_model());
  }
  return absl::StrCat(table.ToString(), "\nCounted on ", absl::StrJoin(models, " and on "), ".\n",
                      SimulationNote(best.simulation()));
}

std::string TimesText(const Ranking& ranked) {
  const bool on_gpu =
      std::ranges::any_of(ranked, [](auto* one) { return one->result().has_gpu(); });
  const bool has_gflops =
      std::ranges::any_of(ranked, [](auto* one) { return one->result().gflops() > 0; });
  std::vector<std::string> headings = {"kernel", ">time", ">spread", ">vs best"};
  if (has_gflops) headings.emplace_back(">GFLOP/s");
  if (on_gpu) headings.insert(headings.end(), {">registers", ">shared", ">spills"});
  headings.insert(headings.end(), {"checked", ""});
  Table table(std::move(headings));
  std::set<std::string> throttle_reasons;
  std::set<std::string> models;
  bool noisy = false;
  const double best = ranked[0]->result().time_s();
  for (const v1::RunnerFuture* future : ranked) {
    const RunnerResult& result = future->result();
    std::vector<std::string> cells = {
        future->name(), FormatSeconds(result.time_s()),
        result.spread() > 0 ? absl::StrFormat("%.1f%%", 100 * result.spread()) : "-",
        best > 0 ? absl::StrFormat("%.2fx", result.time_s() / best) : "-"};
    if (has_gflops) cells.push_back(GflopsText(result.gflops()));
    if (on_gpu) std::ranges::move(GpuCells(result.gpu()), std::back_inserter(cells));
    cells.insert(cells.end(),
                 {result.checked() ? "yes" : "no", result.has_simulation() ? "simulated"
                                                   : result.noisy()        ? "noisy"
                                                                           : ""});
    table.AddRow(std::move(cells));
    throttle_reasons.insert(result.gpu().throttle_reasons().begin(),
                            result.gpu().throttle_reasons().end());
    models.insert(result.device_model());
    noisy |= result.noisy();
  }
  std::string caveat =
      noisy ? "noisy: the machine was too busy for that time to be trusted.\n" : "";
  if (ranked[0]->result().has_simulation()) caveat = SimulationNote({});
  return absl::StrCat(table.ToString(), "\nMeasured on ", absl::StrJoin(models, " and on "), ".\n",
                      throttle_reasons.empty() ? ""
                                               : absl::StrCat("The GPU slowed its clocks (",
                                                              absl::StrJoin(throttle_reasons, ", "),
                                                              "), so samples were taken again.\n"),
                      caveat);
}

std::string_view OutputToShow(const RunnerResult& result) {
  return result.status() == v1::STATUS_OK ? std::string_view() : result.output();
}

// Failures and caveats in input order. Candidates that ended alike share one note.
std::vector<std::string> Notes(std::span<const v1::RunnerFuture> futures) {
  struct Note {
    const RunnerResult* result;
    std::vector<std::string> names;
  };
  std::vector<Note> notes;
  std::map<std::tuple<v1::Status, std::string_view, std::string_view>, size_t> index;
  for (const v1::RunnerFuture& future : futures) {
    const RunnerResult& result = future.result();
    if (result.status() == v1::STATUS_OK && result.message().empty()) continue;
    const auto [at, is_new] =
        index.try_emplace({result.status(), result.message(), OutputToShow(result)}, notes.size());
    if (is_new) notes.push_back({.result = &result});
    notes[at->second].names.push_back(future.name());
  }

  std::vector<std::string> texts;
  for (auto& [result, names] : notes) {
    std::string others;
    if (names.size() > kMaxNamesPerNote) {
      others = absl::StrCat(" and ", names.size() - kMaxNamesPerNote, " more");
      names.resize(kMaxNamesPerNote);
    }
    const bool ok = result->status() == v1::STATUS_OK;
    texts.push_back(absl::StrCat(absl::StrJoin(names, ", "), others, ": ",
                                 ok ? "note" : StatusName(result->status()), "\n",
                                 Indented(result->message(), "    ", result->message().size()),
                                 Indented(OutputToShow(*result), "    | ", kMaxOutputLines)));
  }
  return texts;
}

}  // namespace

std::string GflopsText(double gflops) {
  return gflops > 0 ? absl::StrFormat("%.*f", gflops < 10 ? 2 : 1, gflops) : "-";
}

void AddSimulation(const v1::Simulation& simulation, JsonObject& json) {
  json.Add("simulated", true);
  if (!IsCounted(simulation)) return;
  json.Add("packets", simulation.packets())
      .Add("instructions", simulation.instructions())
      .Add("hvx_instructions", simulation.hvx_instructions())
      .Add("nominal_clock_hz", simulation.nominal_clock_hz());
}

std::string SimulationNote(const v1::Simulation& simulation) {
  if (!IsCounted(simulation))
    return "Times are simulated: they are an emulator's, and no device's.\n";
  return absl::StrCat("Times are packets at a nominal ", simulation.nominal_clock_hz() / 1e9,
                      " GHz. They leave out stalls and caches, and are no device's.\n");
}

JsonObject ResultJson(const v1::RunnerFuture& future) {
  const RunnerResult& result = future.result();
  JsonObject json;
  json.Add("id", future.id())
      .Add("name", future.name())
      .Add("status", StatusName(result.status()))
      .Add("message", result.message());
  if (result.status() == v1::STATUS_OK) {
    json.Add("time_s", result.time_s())
        .Add("samples_s", result.samples_s())
        .Add("spread", result.spread())
        .Add("noisy", result.noisy());
    if (result.gflops() > 0) json.Add("gflops", result.gflops());
  }
  if (result.has_simulation()) AddSimulation(result.simulation(), json);
  json.Add("checked", result.checked())
      .Add("worker", result.worker())
      .Add("target", RawJson{result.target()})
      .Add("device_model", result.device_model())
      .Add("attempts", result.attempts())
      .Add("output", result.output());
  if (result.has_mismatch()) json.Add("mismatch", MismatchJson(result.mismatch()));
  if (result.has_method()) json.Add("method", MethodJson(result.method()));
  if (result.has_gpu()) json.Add("gpu", GpuJson(result.gpu()));
  if (!result.build().compiler().empty()) json.Add("build", BuildJson(result.build()));
  if (result.has_comparison()) AddComparison(result.comparison(), json);
  return json;
}

JsonObject ComparisonJson(const v1::RunnerFuture& a, const v1::RunnerFuture& b) {
  JsonObject json;
  if (b.result().has_comparison()) AddComparison(b.result().comparison(), json);
  if (b.result().has_simulation()) AddSimulation({}, json);
  v1::RunnerFuture b_alone = b;
  b_alone.mutable_result()->clear_comparison();
  return json.Add("a", ResultJson(a)).Add("b", ResultJson(b_alone));
}

std::string ResultsText(std::span<const v1::RunnerFuture> futures) {
  std::vector<std::string> paragraphs = Notes(futures);
  const auto [real, emulated, counted] = Rank(futures);
  if (!counted.empty()) paragraphs.insert(paragraphs.begin(), CountsText(counted));
  if (!emulated.empty()) paragraphs.insert(paragraphs.begin(), TimesText(emulated));
  if (!real.empty()) paragraphs.insert(paragraphs.begin(), TimesText(real));
  return Printable(absl::StrJoin(paragraphs, "\n"));
}

std::string VerdictText(const v1::RunnerFuture& a, const v1::RunnerFuture& b) {
  if (!b.result().has_comparison()) return "";
  const v1::Comparison& comparison = b.result().comparison();
  return Printable(
      absl::StrFormat("%s: %s runs at %.3fx the speed of %s (99%% interval: %.3fx to %.3fx)\n",
                      VerdictName(comparison.verdict()), b.name(), comparison.speedup(), a.name(),
                      comparison.speedup_low(), comparison.speedup_high()));
}

}  // namespace kdyno
