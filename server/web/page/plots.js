// Pictures. They are placed in percentages, so they fit any width and their text keeps its size.
import { html, svg } from "./dom.js";
import { count, seconds } from "./format.js";

const percent = (fraction) => `${(100 * fraction).toFixed(2)}%`;

// Each part is [tone, amount].
export function meter(total, label, ...parts) {
  let left = 0;
  const rectangles = parts.map(([tone, amount]) => {
    const width = total > 0 ? Math.min(amount / total, 1) : 0;
    left += width;
    return svg.rect({
      class: tone,
      x: percent(left - width),
      width: percent(width),
      height: "100%",
    });
  });
  return svg.svg(
    { class: "meter", role: "img", "aria-label": label },
    svg.title(label),
    rectangles,
  );
}

// Returns a function that draws one result's samples, on a logarithmic axis that `results` share.
export function strips(results) {
  const times = results
    .flatMap((result) => [result.time_s, ...result.samples_s])
    .filter((time) => time > 0);
  const low = Math.log(Math.min(...times));
  const span = Math.max(Math.log(Math.max(...times)) - low, 0.1);
  const place = (time) => percent(time > 0 ? (Math.log(time) - low) / span : 0);
  return ({ time_s, samples_s }) => {
    const label = samples_s.length
      ? `Samples from ${seconds(Math.min(...samples_s))} to ${seconds(Math.max(...samples_s))}`
      : "No samples";
    return svg.svg(
      { class: "strip", role: "img", "aria-label": label },
      svg.title(label),
      svg.line({ class: "grid", x1: 0, x2: "100%", y1: "50%", y2: "50%" }),
      samples_s.map((sample) => svg.circle({ cx: place(sample), cy: "50%", r: 3.5 })),
      svg.line({ class: "mark", x1: place(time_s), x2: place(time_s), y1: 0, y2: "100%" }),
    );
  };
}

// From zero to a round number, in about four round steps.
function axis(highest, leastStep = 0) {
  const rough = Math.max(highest / 5, leastStep);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough * 0.999);
  const steps = Math.max(1, Math.ceil(highest / step));
  return { ticks: Array.from({ length: steps + 1 }, (_, i) => i * step), end: steps * step };
}

// `draw` gets the functions that place a value on each axis.
function chart({ label, xName, xHighest, yHighest, yText }, draw) {
  const [across, up] = [axis(xHighest, 1), axis(yHighest)];
  const x = (value) => percent(value / across.end);
  const y = (value) => percent(1 - value / up.end);
  const picture = svg.svg(
    { role: "img", "aria-label": label },
    svg.g(
      up.ticks.map((tick) => [
        svg.line({ class: "grid", x1: 0, x2: "100%", y1: y(tick), y2: y(tick) }),
        svg.text({ x: -10, y: y(tick), dy: 4, "text-anchor": "end" }, tick > 0 ? yText(tick) : "0"),
      ]),
      across.ticks.map((tick) =>
        svg.text({ x: x(tick), y: "100%", dy: 20, "text-anchor": "middle" }, count(tick)),
      ),
      svg.text({ x: "50%", y: "100%", dy: 38, "text-anchor": "middle" }, xName),
    ),
    svg.g(draw(x, y)),
  );
  return html.figure({ class: "chart" }, html.figcaption(label), html.div(picture));
}

export function samplesChart({ time_s, samples_s }, taken) {
  const thinned = taken > samples_s.length ? `, ${count(samples_s.length)} of ${count(taken)}` : "";
  // One interrupted sample would otherwise flatten all the others.
  const ceiling = 3 * Math.max(time_s, [...samples_s].sort((a, b) => a - b)[samples_s.length >> 1]);
  const beyond = samples_s.filter((sample) => sample > ceiling).length;
  const frame = {
    label: `Samples in the order taken${thinned}. The line is the reported time.${beyond ? ` ${count(beyond)} off the scale.` : ""}`,
    xName: "sample",
    xHighest: taken,
    yHighest: Math.max(time_s, ...samples_s.filter((sample) => sample <= ceiling)),
    yText: seconds,
  };
  return chart(frame, (x, y) => [
    svg.line({ class: "curve thin", x1: 0, x2: "100%", y1: y(time_s), y2: y(time_s) }),
    samples_s.map((sample, i) =>
      svg.circle(
        {
          class: sample > ceiling && "beyond",
          cx: x(1 + (i * taken) / samples_s.length),
          cy: sample > ceiling ? -8 : y(sample),
          r: 3.5,
        },
        svg.title(seconds(sample)),
      ),
    ),
  ]);
}

// Each point is {trial, value, title}, and holds until the next.
export function convergenceChart(label, points, trials, yText) {
  const frame = {
    label,
    xName: "trials",
    xHighest: trials,
    yHighest: Math.max(...points.map((point) => point.value)),
    yText,
  };
  return chart(frame, (x, y) => {
    const line = (x1, y1, x2, y2) =>
      svg.line({ class: "curve", x1: x(x1), y1: y(y1), x2: x(x2), y2: y(y2) });
    const steps = points.map(({ trial, value }, i) => {
      const next = points[i + 1] ?? { trial: trials, value };
      return [
        svg.rect({
          class: "area",
          x: x(trial),
          y: y(value),
          width: x(next.trial - trial),
          height: percent(1 - parseFloat(y(value)) / 100),
        }),
        line(trial, value, next.trial, value),
        line(next.trial, value, next.trial, next.value),
      ];
    });
    return [
      steps,
      points.map(({ trial, value, title }) =>
        svg.circle({ cx: x(trial), cy: y(value), r: 3.5 }, svg.title(title)),
      ),
    ];
  });
}
