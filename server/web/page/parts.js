// What several views are made of.
import { html } from "./dom.js";
import { ago, count } from "./format.js";
import { currentRoute, linkHere } from "./route.js";

// As the coordinator's.
const DEFAULT_LIMIT = 50;
const HIGHEST_LIMIT = 500;

// A user's or a worker's words, which cannot turn the direction of those around them.
export const theirs = (text) => html.bdi(text);

// Work that came with no token has no owner.
export const userName = (name) => (name ? theirs(name) : html.span({ class: "faint" }, "local"));

// `tone` is good, warn, bad, live or plain.
export const badge = (tone, text, title) => html.span({ class: `badge ${tone}`, title }, text);

export const simulated = () =>
  badge("warn", "simulated", "No device took this time, so it compares with no device's");

export const when = (timestamp) =>
  html.time({ datetime: timestamp, title: new Date(timestamp).toLocaleString() }, ago(timestamp));

export function section(title, aside, ...content) {
  return html.section(
    { "data-key": title },
    html.div({ class: "heading" }, html.h2(title), aside),
    content,
  );
}

export function title(name, ...facts) {
  const spans = facts.filter(Boolean).map((fact) => html.span(fact));
  return html.div({ class: "title" }, html.h1(name), html.p(spans));
}

// Each figure is [label, value, note].
export function figures(...list) {
  const figure = ([label, value, note]) =>
    html.div(html.dt(label), html.dd(value), html.dd({ class: "note" }, note));
  return html.dl({ class: "figures" }, list.map(figure));
}

// Each column is [heading, classes, cell]. The class "wide" leaves it out of a narrow window.
// `below` may give an item a second row.
export function table(columns, items, keyOf, { below = () => null, isChosen = () => false } = {}) {
  columns = columns.filter(Boolean);
  const rowsOf = (item, index) => {
    const more = below(item);
    const key = keyOf(item);
    return [
      html.tr(
        { "data-key": key, class: isChosen(item) && "chosen" },
        columns.map(([, classes, cell]) => html.td({ class: classes }, cell(item, index))),
      ),
      more &&
        html.tr(
          { "data-key": `${key} more`, class: "more" },
          html.td({ colspan: columns.length }, more),
        ),
    ];
  };
  const headings = columns.map(([heading, classes]) =>
    html.th({ class: classes, scope: "col" }, heading),
  );
  return html.div(
    { class: "card scrolls" },
    html.table(html.thead(html.tr(headings)), html.tbody(items.map(rowsOf))),
  );
}

// `changesFor` gives the parameters that lead to a page, which counts from 0.
export function pager({ first, total, size }, changesFor) {
  if (total <= size) return null;
  const [page, last] = [first / size, Math.ceil(total / size) - 1];
  const step = (text, to) =>
    html.a({ href: to >= 0 && to <= last && to !== page && linkHere(changesFor(to)) }, text);
  return html.nav(
    { class: "pager" },
    html.span(`${count(first + 1)}–${count(Math.min(first + size, total))} of ${count(total)}`),
    [step("First", 0), step("Previous", page - 1), step("Next", page + 1), step("Last", last)],
  );
}

// Below a list that has the newest first.
export function older(shown) {
  const limit = Number(currentRoute().parameters.limit) || DEFAULT_LIMIT;
  if (shown < Math.min(limit, HIGHEST_LIMIT)) return null;
  const more = html.a(
    { href: linkHere({ limit: Math.min(limit + 100, HIGHEST_LIMIT) }) },
    "Show older ones",
  );
  return html.p(
    { class: "after" },
    limit < HIGHEST_LIMIT ? more : ["For older ones, run ", html.code("kdyno jobs --limit N"), "."],
  );
}

// What to do next: some words, and the commands that do it against this farm.
export function advice(viewer, heading, words, ...commands) {
  const address = viewer.coordinator.replace(/^(0\.0\.0\.0|\[::\])(?=:)/, location.hostname);
  const settings = [
    `KDYNO_COORDINATOR=${address}`,
    viewer.uses_tls && "KDYNO_CA=ca.crt",
    viewer.has_tokens && "KDYNO_TOKEN=...",
  ];
  const lines = [`export ${settings.filter(Boolean).join(" ")}`, ...commands];
  return html.div(
    { class: "card advice", "data-key": heading },
    html.h3(heading),
    html.p(words),
    html.pre(lines.join("\n")),
  );
}

export function firstBatchAdvice(viewer) {
  return advice(
    viewer,
    "Nothing has been measured yet",
    "Give the farm some kernels, and their ranking appears under Batches.",
    "kdyno run a.c b.c --in f32:1024 --out f32:1024",
  );
}
