// Ten seconds of EEG or EMG at a time, from the end of the period that the trends show.

import { get, loader } from "../core/api.js";
import { $$, onWidth, slots, stamp, svg } from "../core/dom.js";
import { onClick } from "../core/forms.js";
import { on } from "../core/live.js";
import { ago, iso, now, secondOf, unix, when } from "../core/time.js";
import { joined } from "../core/words.js";
import { patientPath } from "./record.js";

const STRIP_S = 10;
const ROW = 56;
const FOOT = 16;
const LIVE_S = 30;

/** Return one channel's path, with the range of each pixel's samples, and its gaps as [from, to]. */
function outline(samples, x, y) {
  const [parts, gaps] = [[], []];
  for (let i = 0; i < samples.length; ) {
    const from = i;
    if (samples[i] === null) {
      while (samples[i] === null) i++;
      gaps.push([x(from), x(i)]);
      continue;
    }
    const column = Math.floor(x(i));
    while (i < samples.length && samples[i] !== null && Math.floor(x(i)) === column) i++;
    const heights = samples.slice(from, i).map((sample) => y(sample).toFixed(1));
    const ends = `V${Math.min(...heights)}V${Math.max(...heights)}V${heights.at(-1)}`;
    parts.push(`${from && samples[from - 1] !== null ? "L" : "M"}${column},${heights[0]}${ends}`);
  }
  return { path: parts.join(""), gaps };
}

/** Every channel has the same scale, so that they can be compared, and its own middle. */
function scaleOf(samples) {
  const ranges = samples.map((channel) => {
    const known = channel.filter((sample) => sample !== null);
    return known.length ? [Math.min(...known), Math.max(...known)] : [0, 0];
  });
  const widest = Math.max(1, ...ranges.map(([low, high]) => high - low));
  const power = 10 ** Math.floor(Math.log10(widest));
  const size = [1, 2, 5, 10].map((n) => n * power).find((each) => each >= widest);
  return { size, middles: ranges.map(([low, high]) => (low + high) / 2) };
}

function figure({ source, channels, samples, fs, since, until }, end, width) {
  const { size, middles } = scaleOf(samples);
  const across = (time) => ((time - end + STRIP_S) / STRIP_S) * width;
  const [start, bottom] = [unix(since), ROW * channels.length];
  const readout = joined(`${size} µV a row`, `to ${when(until, secondOf)}`, ago(until));
  const view = stamp("trend", { label: source, readout });
  const chart = svg("svg", { class: "chart", width, height: bottom + FOOT, role: "img" });
  chart.ariaLabel = joined(channels.join(", "), readout);
  for (let second = 0; second <= STRIP_S; second++) {
    const x = (second / STRIP_S) * width;
    chart.append(svg("line", { class: "rule", x1: x, x2: x, y1: 0, y2: bottom }));
  }
  channels.forEach((name, row) => {
    const y = (value) => ROW * (row + 0.5 - (value - middles[row]) / size);
    const { path, gaps } = outline(samples[row], (i) => across(start + i / fs), y);
    for (const [from, to] of gaps) {
      chart.append(
        svg("rect", { class: "missing", x: from, width: to - from, y: ROW * row, height: ROW }),
      );
      const middle = { class: "time-tick", x: (from + to) / 2, y: ROW * (row + 0.55) };
      if (to - from > 56) chart.append(svg("text", middle, "no signal"));
    }
    chart.append(
      svg("path", { class: "trace", d: path }),
      svg("text", { x: 2, y: ROW * row + 10 }, name),
    );
  });
  chart.append(svg("text", { x: 2, y: bottom + 12 }, "1 s between lines"));
  view.root.append(chart);
  return view.root;
}

function follow(panel) {
  let [items, width] = [[], 0];
  /** Where the trends end, and where the user has stepped to. Null is the present. */
  let [periodEnd, stepped] = [null, null];
  const end = () => Math.max(...items.map(({ until }) => unix(until)));

  function draw() {
    panel.strips.replaceChildren(...(width ? items.map((each) => figure(each, end(), width)) : []));
    panel.later.disabled = panel.now.disabled = stepped === null;
  }

  const load = loader(
    () => {
      const until = stepped ?? periodEnd;
      const query = { signal: panel.root.id, seconds: STRIP_S, until: until && iso(until) };
      return get(`${patientPath}/waves`, query);
    },
    (reply) => {
      // Before the first sample there is nothing to step to, so the strip stays.
      const first = stepped !== null && !reply.items.length;
      if (first) stepped = end();
      else items = reply.items;
      panel.earlier.disabled = first;
      panel.root.hidden = !items.length;
      draw();
    },
  );

  function step(time) {
    stepped = time !== null && time < now() ? time : null;
    load();
  }

  onClick(panel.earlier, () => step(end() - STRIP_S));
  onClick(panel.later, () => step(stepped + STRIP_S));
  onClick(panel.now, () => step(null));
  on("period", ({ until }) => {
    const newest = until < now() - LIVE_S ? until : null;
    if (newest !== periodEnd) stepped = null;
    periodEnd = newest;
    load();
  });
  on("down", draw);
  onWidth(panel.strips, (newest) => {
    width = newest;
    draw();
  });
}

$$(".waves").map(slots).forEach(follow);
