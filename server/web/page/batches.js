// The list of batches, and one batch's ranking and failures.
import { html } from "./dom.js";
import { count, lastWord, plural, seconds, threeDigits } from "./format.js";
import {
  badge,
  figures,
  firstBatchAdvice,
  older,
  pager,
  section,
  simulated,
  table,
  theirs,
  title,
  userName,
  when,
} from "./parts.js";
import { meter, samplesChart, strips } from "./plots.js";
import { linkHere, linkTo } from "./route.js";

// These say nothing about the candidate.
const NOT_ITS_FAULT = ["no_worker", "worker_lost", "cancelled", "reference_error"];

const sizeOf = (batch) => batch.queued + batch.running + batch.ok + batch.failed;
const nameOf = ({ name, id }) => theirs(name || id);
const statusBadge = (status, text = status) =>
  badge(NOT_ITS_FAULT.includes(status) ? "plain" : "bad", text);

function progress(batch) {
  const label = `${count(batch.ok)} ok, ${count(batch.failed)} failed, ${count(batch.running)} running, ${count(batch.queued)} queued`;
  return meter(
    sizeOf(batch),
    label,
    ["good", batch.ok],
    ["bad", batch.failed],
    ["live", batch.running],
  );
}

function others(batch) {
  return (
    sizeOf(batch) > 1 &&
    html.span({ class: "faint others" }, ` and ${count(sizeOf(batch) - 1)} more`)
  );
}

export function batchesView(batches, viewer) {
  if (batches.length === 0) return section("Batches", null, firstBatchAdvice(viewer));
  const unlessZero = (number) => (number ? count(number) : html.span({ class: "faint" }, "–"));
  const columns = [
    [
      "Batch",
      "name",
      (batch) => [
        html.a({ href: linkTo("batch", { id: batch.id }) }, nameOf(batch)),
        others(batch),
      ],
    ],
    viewer.has_tokens && ["User", "wide", (batch) => userName(batch.owner)],
    ["Progress", "wide picture", progress],
    ["Ok", "number", (batch) => unlessZero(batch.ok)],
    ["Failed", "number", (batch) => unlessZero(batch.failed)],
    ["Left", "number", (batch) => unlessZero(batch.queued + batch.running)],
    ["Device time", "number wide", (batch) => seconds(batch.device_seconds)],
    ["Sent", "number wide faint", (batch) => when(batch.create_time)],
  ];
  return section(
    "Batches",
    null,
    table(columns, batches, (batch) => batch.id),
    older(batches.length),
  );
}

function notes({ result }) {
  return html.div(
    { class: "tags" },
    result.checked
      ? badge("good", "checked")
      : badge("plain", "unchecked", "Nothing was there to compare its outputs with"),
    result.simulation && simulated(),
    result.noisy && badge("warn", "noisy", "The machine was too busy for this time to be trusted"),
  );
}

function facts({ id, result }) {
  const { method, simulation, build, gpu } = result;
  const list = [
    ["Future", id],
    ["Worker", result.worker],
    ["Device", result.device_model],
    [
      "Timing",
      method?.timing &&
        `${method.timing}, ${plural(method.calls_per_sample, "call")} a sample${method.cold ? ", cold" : ""}`,
    ],
    ["Packets", simulation?.packets && count(simulation.packets)],
    ["Registers", gpu?.registers && count(gpu.registers)],
    ["Compiler", build?.compiler.replace(/ \(http.*/, "")],
    [
      "Flags",
      build?.flags.length && html.pre({ class: "flags", tabindex: 0 }, build.flags.join(" ")),
    ],
    ["Attempts", result.attempts > 1 && count(result.attempts)],
    ["Caveat", result.message],
  ];
  return html.dl(
    { class: "facts" },
    list
      .filter(([, value]) => value)
      .map(([name, value]) => [html.dt(name), html.dd(theirs(value))]),
  );
}

const printed = ({ output }) =>
  output !== "" && [html.p({ class: "faint" }, "It printed:"), html.pre(theirs(output))];

function details(row) {
  const plot = row.result.samples_s.length > 0 && samplesChart(row.result, row.samples);
  return [html.div({ class: "details" }, plot, facts(row)), printed(row.result)];
}

function rankingSection(page, open) {
  const results = page.rows.map((row) => row.result);
  const kindOf = ({ simulation }) => (simulation ? (simulation.packets ? 2 : 1) : 0);
  // Measured, emulated and counted times each have a scale of their own.
  const stripOfKind = [0, 1, 2].map((kind) => strips(results.filter((one) => kindOf(one) === kind)));
  const isChosen = (row) => row.id === open;
  const toggle = (row) =>
    html.a(
      {
        href: linkHere({ open: isChosen(row) ? null : row.id }),
        "aria-expanded": String(isChosen(row)),
      },
      nameOf(row),
    );
  const columns = [
    ["#", "number faint", (_, index) => count(page.first + index + 1)],
    ["Kernel", "name", toggle],
    ["Time", "number strong", ({ result }) => seconds(result.time_s)],
    ["vs best", "number", (row) => `${(row.result.time_s / row.best_s).toFixed(2)}×`],
    [
      "Spread",
      "number wide",
      ({ result }) => (result.spread ? `${(100 * result.spread).toFixed(1)}%` : "–"),
    ],
    results.some((one) => one.gflops > 0) && [
      "GFLOP/s",
      "number wide",
      ({ result }) => (result.gflops > 0 ? threeDigits(result.gflops) : "–"),
    ],
    [
      "Samples, log scale",
      "wide picture",
      ({ result }) => stripOfKind[kindOf(result)](result),
    ],
    ["", "notes", notes],
  ];
  return section(
    "Ranking",
    pager(page, (to) => ({ ranked: to })),
    table(columns, page.rows, (row) => row.id, {
      isChosen,
      below: (row) => isChosen(row) && details(row),
    }),
    results.some((one) => one.simulation) &&
      html.p(
        { class: "after" },
        "Simulated times are no device's. They are ranked apart, after all measured ones.",
      ),
  );
}

function failuresSection(page, failures) {
  const failure = (row) =>
    html.li(
      { "data-key": row.id },
      html.div(
        html.span({ class: "name" }, nameOf(row)),
        statusBadge(row.status),
        row.result.worker !== "" && html.span({ class: "faint" }, "on ", theirs(row.result.worker)),
      ),
      html.pre(theirs(row.result.message)),
      printed(row.result),
    );
  const counts = failures.map((one) =>
    statusBadge(one.status, `${count(one.count)} ${one.status}`),
  );
  return section(
    "Failures",
    [html.div({ class: "tags" }, counts), pager(page, (to) => ({ failed: to }))],
    html.ul({ class: "card failures" }, page.rows.map(failure)),
  );
}

function verdict(rows) {
  const row = rows.find((one) => one.result.comparison);
  if (!row) return null;
  const { speedup, speedup_low, speedup_high, verdict } = row.result.comparison;
  const [middle, low, high] = [speedup, speedup_low, speedup_high].map(
    (ratio) => `${Number(ratio).toFixed(3)}×`,
  );
  return html.p(
    { class: "card verdict" },
    [nameOf(row), ": ", html.strong(lastWord(verdict))],
    `, at ${middle} the other's speed (99% interval ${low} to ${high}).`,
  );
}

export function batchView({ batch, ranked, failed, failures }, viewer, parameters) {
  const [best] = ranked.rows;
  const left = batch.queued + batch.running;
  return [
    title(
      [nameOf(batch), others(batch)],
      html.code(batch.id),
      viewer.has_tokens && userName(batch.owner),
      when(batch.create_time),
    ),
    figures(
      [
        "Best time",
        best ? seconds(best.best_s) : "–",
        best?.result.simulation ? simulated() : best && theirs(best.result.device_model),
      ],
      ["Ok", count(batch.ok), `of ${plural(sizeOf(batch), "candidate")}`],
      ["Failed", count(batch.failed), failures.length > 1 && `in ${failures.length} ways`],
      [
        "Left",
        count(left),
        left ? progress(batch) : `done, in ${seconds(batch.device_seconds)} of device time`,
      ],
    ),
    verdict(ranked.rows),
    ranked.total > 0 && rankingSection(ranked, parameters.open),
    failed.total > 0 && failuresSection(failed, failures),
    ranked.total + failed.total === 0 &&
      html.p(
        { class: "after" },
        "No result has come yet. If none does, see whether a ",
        html.a({ href: linkTo("farm") }, "worker"),
        " matches its target.",
      ),
  ];
}
