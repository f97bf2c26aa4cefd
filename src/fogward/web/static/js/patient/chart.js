// Draws one measure's trend: the mean, the range around it, the limits, and gaps as gaps.

import { svg } from "../core/dom.js";
import { DAY, HOUR, MINUTE, dateOf, dayOf, minuteOf, now, when, zoneOffset } from "../core/time.js";
import { measureNamed, valueText } from "../core/words.js";
import { SIDES } from "./limits.js";

const MARGIN = { top: 8, bottom: 20, side: 34 };
const TICKS_S = [1, 2, 5, 10, 15, 30]
  .map((n) => n * MINUTE)
  .concat([1, 2, 3, 6, 12, 24, 48, 96, 168, 336].map((n) => n * HOUR));
const LONGEST_JOIN_S = 5 * MINUTE;

/** Split the steps into runs with no reading missing. Spot readings end up alone, as dots. */
export function runsOf({ time, step_s: step }) {
  const spacings = time
    .slice(1)
    .map((t, i) => t - time[i])
    .sort((a, b) => a - b);
  const usual = spacings[Math.floor((spacings.length - 1) / 2)] ?? 0;
  const longest = Math.max(1.5 * step, usual > LONGEST_JOIN_S ? 0 : 1.9 * usual);
  const runs = [];
  time.forEach((t, i) => (i && t - time[i - 1] <= longest ? runs.at(-1).push(i) : runs.push([i])));
  return runs;
}

function valueAxis(trend, limit) {
  const choices = measureNamed(trend.measure)?.choices;
  if (choices?.length) {
    const ticks = choices.map((choice, i) => [i, valueText(trend.measure, choice)]);
    return { low: -0.3, high: choices.length - 0.7, ticks, height: 12 * choices.length };
  }
  const values = [...trend.low, ...trend.high, limit.low, limit.high].filter(Number.isFinite);
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const margin = Math.max((most - least) * 0.1, Math.abs(most) * 0.01) || 1;
  const [low, high] = [least - margin, most + margin];
  const power = 10 ** Math.floor(Math.log10((high - low) / 4));
  const step = [1, 2, 5, 10].map((n) => n * power).find((size) => (high - low) / size <= 4);
  const ticks = [];
  for (let n = Math.ceil(low / step); n * step <= high; n++)
    ticks.push([n * step, Number((n * step).toFixed(2))]);
  return { low, high, ticks, height: 80 };
}

export function timeTicks(since, until, width) {
  const step = TICKS_S.find((size) => (size / (until - since)) * width >= 64) ?? TICKS_S.at(-1);
  const ticks = [];
  for (let local = Math.ceil((since + zoneOffset(since)) / step) * step; ; local += step) {
    const time = local - zoneOffset(local - zoneOffset(since));
    if (time > until) return ticks;
    ticks.push([time, local % DAY ? minuteOf(time) : dayOf(time)]);
  }
}

/** Say a chart's period. After an earlier day, a bare time would be read as on that day. */
export function periodText(since, until) {
  const today = dateOf(until) === dateOf(now()) && dateOf(since) !== dateOf(until);
  return `${when(since)} to ${today ? "today, " : ""}${when(until)}`;
}

/** Return the index of the step at `time`, or null if none is near on a chart of `period` seconds. */
export function stepNear(trend, time, period) {
  const distances = trend.time.map((t) => Math.abs(t - time));
  const least = Math.min(...distances);
  return least > period / 50 ? null : distances.indexOf(least);
}

/**
 * Return the chart's `element`, `point(time)` to move its cursor, and `onPoint(listener)` to hear
 * of the time under the pointer. Null is no time.
 */
export function drawChart(trend, { since, until, width, limit = {}, mark }) {
  const axis = valueAxis(trend, limit);
  const [top, bottom, left, right] = [
    MARGIN.top,
    MARGIN.top + axis.height,
    MARGIN.side,
    width - MARGIN.side,
  ];
  const height = bottom + MARGIN.bottom;
  const x = (time) =>
    +(left + Math.min(1, Math.max(0, (time - since) / (until - since))) * (right - left)).toFixed(
      1,
    );
  const y = (value) =>
    +(bottom - ((value - axis.low) / (axis.high - axis.low)) * (bottom - top)).toFixed(1);
  const across = (value, kind) =>
    svg("line", { class: kind, x1: left, x2: right, y1: y(value), y2: y(value) });
  const down = (time, kind) =>
    svg("line", { class: kind, x1: x(time), x2: x(time), y1: top, y2: bottom });
  const points = (run, values) => run.map((i) => `${x(trend.time[i])},${y(values[i])}`).join(" ");
  const element = svg("svg", { class: "chart", width, height, role: "img" });

  for (const [value, text] of axis.ticks) {
    element.append(
      across(value, "rule"),
      svg("text", { class: "value-tick", x: left - 6, y: y(value) }, text),
    );
  }
  for (const [time, text] of timeTicks(since, until, right - left)) {
    element.append(
      down(time, "rule"),
      svg("text", { class: "time-tick", x: x(time), y: height - 5 }, text),
    );
  }
  let labelled = Infinity;
  for (const side of SIDES.filter(
    (name) => limit[name] !== null && limit[name] > axis.low && limit[name] < axis.high,
  )) {
    const value = limit[side];
    element.append(across(value, side.startsWith("critical") ? "limit critical" : "limit"));
    labelled = Math.min(y(value), labelled - 11);
    element.append(svg("text", { class: "limit-tick", x: right + 5, y: labelled }, value));
  }
  for (const run of runsOf(trend)) {
    const range = `${points(run, trend.high)} ${points([...run].reverse(), trend.low)}`;
    element.append(
      svg("polygon", { class: "range", points: range }),
      run.length > 1
        ? svg("polyline", { class: "mean", points: points(run, trend.mean) })
        : svg("circle", {
            class: "dot",
            cx: x(trend.time[run[0]]),
            cy: y(trend.mean[run[0]]),
            r: 3,
          }),
    );
  }
  if (mark > since && mark <= until) element.append(down(mark, "mark"));

  const cursor = svg("g");
  element.append(cursor);
  const timeAt = (offset) => since + ((offset - left) / (right - left)) * (until - since);
  return {
    element,
    onPoint(listener) {
      element.onpointermove = ({ clientX }) =>
        listener(timeAt(clientX - element.getBoundingClientRect().left));
      // A finger leaves as it lifts, which is just when its owner starts to read.
      element.onpointerleave = ({ pointerType }) => pointerType === "mouse" && listener(null);
    },
    point: (time) => cursor.replaceChildren(...(time === null ? [] : [down(time, "cursor")])),
  };
}
