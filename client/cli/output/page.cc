#include "client/cli/output/page.h"

#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/substitute.h"
#include "absl/time/time.h"
#include "client/cli/output/plot.h"
#include "client/cli/output/report.h"
#include "client/cli/output/table.h"
#include "client/cli/output/terminal.h"
#include "core/base/text.h"
#include "core/base/version.h"

namespace kdyno {
namespace {

constexpr char kPage[] = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Tuning $0</title>
<style>
:root { color-scheme: light dark;
  --page: #fff; --text: #1f2328; --dim: #59636e; --rule: #d1d9e0; --well: #f6f8fa;
  --curve: #0969da; --final: #bc4c00; }
@media (prefers-color-scheme: dark) { :root {
  --page: #0d1117; --text: #e6edf3; --dim: #9198a1; --rule: #3d444d; --well: #151b23;
  --curve: #4493f8; --final: #f0883e; } }
body { max-width: 56rem; margin: 2rem auto; padding: 0 1rem; font: 15px/1.5 system-ui, sans-serif;
  background: var(--page); color: var(--text); overflow-wrap: break-word; }
h1 { font-size: 1.5rem; }
h2 { font-size: 1.2rem; margin-top: 2.5rem; border-bottom: 1px solid var(--rule); }
a { color: var(--curve); }
dl { display: grid; grid-template-columns: max-content minmax(0, 1fr); gap: .1rem 1.5rem; }
dt, th, figcaption { color: var(--dim); font-weight: normal; }
dd, figure { margin: 0; }
table { display: block; overflow-x: auto; border-collapse: collapse; white-space: nowrap; }
th, td { padding: .25rem .6rem; border-bottom: 1px solid var(--rule); text-align: right; }
tr > :first-child { text-align: left; padding-left: 0; }
summary { margin-top: 1rem; cursor: pointer; }
pre { padding: .75rem; overflow-x: auto; font-size: 13px; background: var(--well); }
svg { width: 100%; }
svg text { font-size: 13px; fill: var(--dim); }
.grid { stroke: var(--rule); }
.curve { fill: none; stroke: var(--curve); stroke-width: 2; }
.point { fill: var(--curve); }
.final { stroke: var(--final); stroke-width: 1.5; stroke-dasharray: 6 4; }
</style>
<h1>Tuning $0</h1>
$1</html>
)";

std::string Escape(std::string_view text) {
  return absl::StrReplaceAll(Printable(ToValidUtf8(text)),
                             {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}});
}

std::string Fact(std::string_view term, std::string_view text) {
  return text.empty() ? "" : absl::StrCat("<dt>", term, "</dt><dd>", Escape(text), "</dd>\n");
}

std::string Listing(std::string_view title, std::string_view text) {
  if (text.empty()) return "";
  return absl::StrCat("<details open><summary>", title, "</summary><pre>", Escape(text),
                      "</pre></details>\n");
}

std::string ResultFacts(std::string_view term, const Totals& totals) {
  const char* checked = totals.checked ? ", checked" : ", not checked";
  return absl::StrCat(
      Fact(term, totals.time_s ? SpeedText(*totals.time_s, totals.gflops) + checked : "none"),
      Fact("Trials", absl::StrCat(totals.trials)), Fact("Failures", FailuresText(totals.failures)));
}

std::string JobFacts(const v1::Tuning& tuning, std::span<const Tuned> tuned) {
  const v1::TuneSpec& spec = tuning.spec();
  const absl::Time created = absl::FromUnixSeconds(tuning.create_time().seconds());
  return absl::StrCat(
      "<dl>\n", tuned.size() > 1 ? ResultFacts("Weighted total", TotalsOf(tuned)) : "",
      Fact("Job", absl::StrCat(tuning.id(), ", ", StateName(tuning.state()), " after ",
                               FormatSeconds(tuning.progress().elapsed_s()))),
      Fact("Message", tuning.message()),
      Fact("Search", absl::StrCat(spec.strategy() == v1::STRATEGY_RANDOM ? "random" : "evolution",
                                  ", seed ", spec.seed(), ", by kdyno ", kVersion)),
      Fact("Started", absl::FormatTime("%Y-%m-%d %H:%M UTC", created, absl::UTCTimeZone())),
      "</dl>\n");
}

std::string Overview(std::span<const Tuned> tuned) {
  std::string html =
      "<table>\n<tr><th>workload<th>weight<th>time<th>GFLOP/s<th>trials<th>failures</tr>\n";
  for (const Tuned& one : tuned) {
    const Totals totals = TotalsOf({&one, 1});
    absl::SubstituteAndAppend(
        &html, "<tr><td><a href=\"#$0\">$1</a><td>$2<td>$3<td>$4<td>$5<td>$6</tr>\n", one.name,
        Escape(TitleOf({&one, 1})), one.task.weight(),
        totals.time_s ? FormatSeconds(*totals.time_s) : "-", GflopsText(totals.gflops),
        totals.trials, Escape(FailuresText(totals.failures)));
  }
  return html + "</table>\n";
}

std::string Figure(const v1::TaskProgress& progress) {
  if (progress.improvements().empty()) return "";
  const int rounds = progress.best().final_rounds();
  return absl::StrCat("<figure>\n", ConvergencePlot(progress),
                      "<figcaption>The best so far. The dashed line is the result",
                      rounds > 0 ? ", as measured again over " + Counted(rounds, "round") : "",
                      ".</figcaption></figure>\n");
}

std::string Section(const Tuned& one, TextSource text_of) {
  const v1::Record& best = one.progress.best();
  const bool found = one.progress.has_best();
  std::string html =
      absl::StrCat("<h2 id=\"", one.name.empty() ? "result" : one.name, "\">",
                   one.name.empty() ? "Result" : Escape(TitleOf({&one, 1})), "</h2>\n<dl>\n",
                   Fact("Workload", one.task.name().empty() ? "" : one.task.workload().spelling()),
                   ResultFacts("Best", TotalsOf({&one, 1})),
                   Fact("Device", found ? DeviceText(best) : ""), "</dl>\n");
  return absl::StrCat(html, found ? Figure(one.progress) : "",
                      Listing("Definition", one.task.workload().definition()),
                      found ? Listing("Steps", text_of(best, v1::PRODUCT_STEPS)) : "",
                      found ? Listing("Loops", text_of(best, v1::PRODUCT_LOOPS)) : "");
}

}  // namespace

std::string ReportPage(const v1::Tuning& tuning, std::span<const Tuned> tuned, TextSource text_of) {
  std::string body = JobFacts(tuning, tuned);
  if (tuned.size() > 1) body += Overview(tuned);
  for (const Tuned& one : tuned) body += Section(one, text_of);
  absl::StrAppend(&body, "<h2>Target</h2>\n<code>", Escape(tuning.spec().placement().target()),
                  "</code>\n");
  const std::string title =
      tuned.size() > 1 ? Counted(std::ssize(tuned), "workload") : TitleOf(tuned);
  return absl::Substitute(kPage, Escape(title), body);
}

}  // namespace kdyno
