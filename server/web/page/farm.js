// The first view: the queue by user, and the workers.
import { html } from "./dom.js";
import { count, plural, seconds } from "./format.js";
import {
  advice,
  badge,
  figures,
  firstBatchAdvice,
  pager,
  section,
  table,
  theirs,
  userName,
} from "./parts.js";
import { meter } from "./plots.js";

const WORKERS_A_PAGE = 100;
const TONES = { idle: "plain", busy: "good", drained: "warn", paused: "bad", failing: "bad" };

const sum = (items, valueOf) => items.reduce((total, item) => total + valueOf(item), 0);
const isUnwell = (worker) => TONES[worker.state] === "bad";

function summary({ workers, users }, viewer) {
  const resting = workers.filter((worker) => !["idle", "busy"].includes(worker.state)).length;
  const whose = viewer.is_admin ? "of all users" : "of yours";
  return figures(
    [
      "Workers",
      count(workers.length),
      resting
        ? `${count(resting)} out of service`
        : workers.length
          ? "all in service"
          : "none connected",
    ],
    [
      "Busy slots",
      count(sum(workers, (one) => one.busy_slots)),
      `of ${count(sum(workers, (one) => one.info.slots))}`,
    ],
    ["Running", count(sum(users, (one) => one.running)), `inputs ${whose}`],
    ["Queued", count(sum(users, (one) => one.queued)), `inputs ${whose}`],
  );
}

function queueTable(users) {
  const deepest = Math.max(...users.map((user) => user.queued + user.running));
  const used = ({ device_seconds, allowance }) => [
    seconds(device_seconds),
    allowance.daily_device_s > 0 &&
      html.span({ class: "faint" }, ` of ${seconds(allowance.daily_device_s)}`),
  ];
  const columns = [
    ["User", "name", (user) => userName(user.name)],
    [
      "",
      "wide picture long",
      (user) =>
        meter(
          deepest,
          "Running and queued inputs",
          ["live", user.running],
          ["waiting", user.queued],
        ),
    ],
    ["Running", "number", (user) => count(user.running)],
    ["Queued", "number", (user) => count(user.queued)],
    ["Share", "number wide", (user) => count(user.allowance.share)],
    ["Last 24 h", "number", used],
  ];
  return table(columns, users, (user) => user.name);
}

function device({ info, family }) {
  const labels = Object.entries(info.labels)
    .map(([key, value]) => `${key}=${value}`)
    .sort();
  return [
    theirs(info.device_model),
    html.div(
      { class: "tags" },
      [family, ...labels].map((text) => html.code(theirs(text))),
      !info.sandboxed && badge("warn", "no sandbox"),
    ),
  ];
}

function workersSection(workers, page) {
  const last = Math.ceil(workers.length / WORKERS_A_PAGE) - 1;
  const first = WORKERS_A_PAGE * Math.max(0, Math.min(Math.floor(page) || 0, last));
  const shown = [...workers]
    .sort((a, b) => isUnwell(b) - isUnwell(a))
    .slice(first, first + WORKERS_A_PAGE);
  const load = ({ busy_slots, info }) =>
    html.div(
      { class: "load" },
      meter(info.slots, `${plural(busy_slots, "busy slot")}`, ["live", busy_slots]),
      `${busy_slots}/${info.slots}`,
    );
  const columns = [
    ["Worker", "name", (worker) => theirs(worker.info.name)],
    ["Health", "", (worker) => badge(TONES[worker.state], worker.state)],
    ["Load", "", load],
    ["Device", "wide text", device],
    ["Results", "number wide", (worker) => count(worker.finished)],
    ["Version", "wide faint", (worker) => theirs(worker.info.version)],
  ];
  const below = ({ trouble }) => trouble !== "" && html.p({ class: "cause" }, theirs(trouble));
  return section(
    "Workers",
    pager({ first, total: workers.length, size: WORKERS_A_PAGE }, (to) => ({ workers: to })),
    table(columns, shown, (worker) => worker.info.name, { below }),
  );
}

function firstWorkerAdvice(viewer) {
  const token = viewer.has_tokens ? ", with a worker's token" : "";
  return advice(
    viewer,
    "No worker is connected",
    `Start one on each machine that should measure${token}.`,
    "kdyno worker",
  );
}

export function farmView(farm, viewer, parameters) {
  return [
    farm.store_is_failing &&
      html.p(
        { class: "banner" },
        "Results cannot be stored, so nothing new starts. Is the coordinator's disk full?",
      ),
    summary(farm, viewer),
    farm.workers.length > 0
      ? workersSection(farm.workers, parameters.workers)
      : section("Workers", null, firstWorkerAdvice(viewer)),
    section(
      viewer.is_admin ? "Queue by user" : "Your queue",
      null,
      farm.has_batches ||
        farm.users.some((user) => user.queued + user.running + user.device_seconds > 0)
        ? queueTable(farm.users)
        : firstBatchAdvice(viewer),
    ),
  ];
}
