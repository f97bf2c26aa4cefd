// Room temperature, skin conductance and posture, over the period that the trends show.

import { get, loader } from "../core/api.js";
import { $, fill, onWidth, setData, slots, stamp } from "../core/dom.js";
import { on } from "../core/live.js";
import { ago, every, iso, when } from "../core/time.js";
import { label, measureNamed, valueText } from "../core/words.js";
import { drawChart, periodText, stepNear } from "./chart.js";
import { onLimits } from "./limits.js";
import { patientPath } from "./record.js";

const AGES_S = 10;
const panel = slots($("#other-signals"));
let period;
let shown = null;
let limits = {};
let width = 0;

const say = (measure, value) => `${valueText(measure, value)} ${measureNamed(measure).unit}`.trim();

function lastText(measure, { value, time, expired }) {
  const said = `${say(measure, value)}, ${ago(time)}`;
  return expired ? `Out of date: ${said}` : said;
}

function figure(measure, last) {
  const view = stamp("trend", { label: label(measure), readout: lastText(measure, last) });
  setData(view.root, { measure });
  const trend = shown.trends.find((each) => each.measure === measure);
  if (!trend || !width) return view.root;
  const chart = drawChart(trend, { ...period, width, limit: limits[measure] });
  chart.element.ariaLabel = `${label(measure)}: ${lastText(measure, last)}`;
  chart.onPoint((time) => {
    chart.point(time);
    fill(view, { readout: time === null ? lastText(measure, last) : readout(trend, time) });
  });
  view.root.append(chart.element);
  return view.root;
}

function readout(trend, time) {
  const i = stepNear(trend, time, period.until - period.since);
  if (i === null) return "no reading";
  const value = measureNamed(trend.measure).choices[trend.mean[i]] ?? trend.mean[i];
  return `${say(trend.measure, value)} at ${when(trend.time[i])}`;
}

function draw() {
  if (!shown) return;
  const figures = Object.entries(shown.latest).map((entry) => figure(...entry));
  panel.charts.replaceChildren(...figures);
  panel.root.hidden = !figures.length;
  fill(panel, { period: periodText(period.since, period.until) });
  panel.csv.href = `${patientPath}/other-signals.csv?${new URLSearchParams(edges(period))}`;
}

const edges = ({ since, until }) => ({ since: iso(since), until: iso(until) });
let wanted;
const load = loader(
  async () => [wanted, await get(`${patientPath}/other-signals`, edges(wanted))],
  (reply) => {
    [period, shown] = reply;
    draw();
  },
);

on("period", (newest) => {
  wanted = newest;
  load();
});
on("ward down", every(AGES_S, draw));
onLimits((newest) => {
  limits = newest;
  draw();
});
onWidth(panel.charts, (newest) => {
  width = newest;
  draw();
});
