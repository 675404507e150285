// The list of tuning jobs, and one job's convergence and best schedule.
import { html } from "./dom.js";
import { count, lastWord, plural, seconds, threeDigits } from "./format.js";
import {
  advice,
  badge,
  figures,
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
import { convergenceChart, meter } from "./plots.js";
import { linkHere, linkTo } from "./route.js";

const TONES = {
  waiting: "warn",
  running: "live",
  finished: "good",
  cancelled: "plain",
  failed: "bad",
};

const nameOf = (task) => theirs(task.name || task.workload);
const others = (job) =>
  job.tasks > 1 && html.span({ class: "faint others" }, ` and ${count(job.tasks - 1)} more`);
const bestTime = ({ best }) =>
  best ? [best.simulation && [simulated(), " "], seconds(best.time_s)] : "–";
const speed = ({ best }) => (best?.gflops > 0 ? threeDigits(best.gflops) : "–");

function stateBadge(job) {
  const state = lastWord(job.state);
  return badge(TONES[state], state === "running" && job.in_finals ? "finals" : state);
}

// A job ends at whichever of its budgets comes first.
function budgetMeter(job) {
  const state = lastWord(job.state);
  const spent = Math.max(
    job.budget_s && job.elapsed_s / job.budget_s,
    job.budget_trials && job.trials / job.budget_trials,
  );
  const done = state === "finished" ? 1 : Math.min(spent, 1);
  return meter(1, `${Math.round(100 * done)}% done`, [
    { running: "live", finished: "good" }[state] ?? "waiting",
    done,
  ]);
}

export function tuningsView(jobs, viewer) {
  if (jobs.length === 0) {
    const words = "Name an op, and watch here as the search finds a kernel for it.";
    return section(
      "Tuning jobs",
      null,
      advice(
        viewer,
        "Nothing has been tuned yet",
        words,
        "kdyno tune matmul:m=512,n=512,k=512 --time 10s",
      ),
    );
  }
  const columns = [
    [
      "Workload",
      "name",
      (job) => [
        html.a({ href: linkTo("tuning", { id: job.id }) }, nameOf(job.first_task)),
        others(job),
      ],
    ],
    viewer.has_tokens && ["User", "wide", (job) => userName(job.owner)],
    ["State", "", stateBadge],
    ["Budget", "wide picture", budgetMeter],
    ["Trials", "number wide", (job) => count(job.trials)],
    ["Best", "number strong", (job) => (job.tasks === 1 ? bestTime(job.first_task) : "")],
    ["Started", "number wide faint", (job) => when(job.create_time)],
  ];
  return section(
    "Tuning jobs",
    null,
    table(columns, jobs, (job) => job.id),
    older(jobs.length),
  );
}

function tasksSection(page, chosen) {
  const link = (task, index) =>
    html.a({ href: linkHere({ task: page.first + index }) }, nameOf(task));
  const columns = [
    ["Workload", "name", link],
    ["Weight", "number wide", (task) => count(task.weight)],
    ["Trials", "number", (task) => count(task.trials)],
    ["GFLOP/s", "number wide", speed],
    ["Best", "number strong", bestTime],
  ];
  return section(
    "Workloads",
    pager(page, (to) => ({ task: to * page.size })),
    table(columns, page.rows, (task) => page.rows.indexOf(task), {
      isChosen: (task) => task === chosen,
    }),
  );
}

function convergence({ best }, { improvements, trials }) {
  if (improvements.length === 0)
    return html.p({ class: "faint" }, "No trial has given a time yet.");
  const work = best?.gflops * best?.time_s;
  const points = improvements.map(({ trial, time_s, elapsed_s }) => ({
    trial,
    value: work > 0 ? work / time_s : time_s,
    title: `Trial ${count(trial)}, after ${seconds(elapsed_s)}: ${seconds(time_s)}`,
  }));
  const label = `${work > 0 ? "GFLOP/s" : "Time"} of the best trial so far${best?.simulation ? ", simulated" : ""}`;
  return convergenceChart(label, points, trials, work > 0 ? threeDigits : seconds);
}

function scheduleCard({ best }, schedule) {
  if (!best) return html.p({ class: "card verdict faint" }, "There is none yet.");
  return html.div(
    { class: "card" },
    html.pre({ class: "schedule" }, schedule || "The op's plain loops, with no step."),
  );
}

function exportHint(job) {
  const command = html.code(`kdyno wait ${job.id} --export out`);
  return (
    lastWord(job.state) === "finished" &&
    html.p({ class: "after" }, "To use it in a program: ", command)
  );
}

export function tuningView({ job, tasks, task, progress, schedule }, viewer) {
  const chosen = tasks.rows[task - tasks.first];
  const { best } = chosen;
  const failures = Object.entries(progress.failures).sort();
  const failed = failures.reduce((total, [, number]) => total + number, 0);
  const standing =
    best &&
    (best.final_rounds > 0 ? `over ${plural(best.final_rounds, "final round")}` : "measured once");
  return [
    title(
      [nameOf(job.first_task), others(job)],
      stateBadge(job),
      html.code(job.id),
      viewer.has_tokens && userName(job.owner),
      job.device_model && [theirs(job.device_model), `, ${plural(job.threads, "thread")}`],
      when(job.create_time),
    ),
    job.message !== "" &&
      html.p({ class: `banner ${TONES[lastWord(job.state)]}` }, theirs(job.message)),
    job.tasks > 1 && [
      tasksSection(tasks, chosen),
      html.h2({ class: "chosen-task" }, theirs(chosen.workload)),
    ],
    figures(
      ["Best time", best ? seconds(best.time_s) : "–", best?.simulation ? simulated() : standing],
      ["GFLOP/s", speed(chosen), best && (best.checked ? "checked against the op" : "unchecked")],
      [
        "Trials",
        count(progress.trials),
        progress.exhausted ? "all that there are" : `${count(failed)} failed`,
      ],
      [
        job.budget_s > 0 ? `Elapsed, of ${seconds(job.budget_s)}` : "Elapsed",
        seconds(job.elapsed_s),
        budgetMeter(job),
      ],
    ),
    section(
      "Convergence",
      html.div(
        { class: "tags" },
        failures.map(([status, number]) => badge("bad", `${count(number)} ${status}`)),
      ),
      html.div({ class: "card convergence" }, convergence(chosen, progress)),
    ),
    section("Best schedule", null, scheduleCard(chosen, schedule), exportHint(job)),
  ];
}
