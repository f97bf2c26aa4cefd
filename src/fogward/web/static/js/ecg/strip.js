// The stored ECG on paper, with its beats marked. It emits `strip` with the period that it shows.

import { get } from "../core/api.js";
import { $, fill, onWidth, setData, slots } from "../core/dom.js";
import { onClick } from "../core/forms.js";
import { emit, on } from "../core/live.js";
import { ago, every, now, secondOf, steady, unix, when } from "../core/time.js";
import { joined } from "../core/words.js";
import { patientPath } from "../patient/record.js";
import { Callipers } from "./callipers.js";
import { COUNTS_PER_MV, MOST_MV, inCounts } from "./counts.js";
import { eachFrame, onGestures, onKeys } from "./gestures.js";
import * as paper from "./paper.js";

const { MARGIN_MM, PX_PER_MM, STANDARD_GAIN, STANDARD_SPEED, endOf } = paper;
const SPEEDS = [6.25, 12.5, STANDARD_SPEED, 50];
const LEAST_MM = 8 * STANDARD_SPEED;
const LONGEST_FETCH_S = 300;
const FRESH_S = 10;
const NOTHING = { since: 0, until: 0, at: -Infinity, runs: [], sources: {} };

const panel = slots($("#strip"));
let widthMm = 0;
let speed = STANDARD_SPEED;
let pinched = 1;
/** The strip puts this `time` this `share` of the way along. Null until there is any ECG. */
let place = null;
let mark = null;
/** Where two sources cover the same time: the device to prefer, and how often the user has said no. */
let choice = { deviceId: null, turns: 0 };
let callipers = null;
let fetched = NOTHING;
let fetching = false;
let filling = false;
let rows = [];

// The paper is never stretched: a narrow screen gets more rows.
function layout() {
  const seconds = Math.max(5, Math.floor((widthMm - MARGIN_MM) / 5) * 5) / speed;
  const slow = speed < STANDARD_SPEED;
  const count = Math.min(4, Math.max(2, Math.ceil(LEAST_MM / (seconds * speed))) * (slow ? 2 : 1));
  return { seconds, count, height: slow ? 20 : 40, length: seconds * count };
}

function shown() {
  const { length } = layout();
  const since = Math.min(place.time - place.share * length, now() - length);
  return { since, until: since + length };
}

/** Return the runs to draw, and whether another lies hidden beneath them. */
function chosenRuns(since, until) {
  const preferred = (run) => Number(run.device_id === choice.deviceId);
  const all = fetched.runs
    .filter((run) => run.time < until && endOf(run) > since)
    .sort((a, b) => preferred(b) - preferred(a));
  all.push(...all.splice(0, choice.turns % (all.length || 1)));
  const overlap = (a, b) => Math.min(endOf(a), endOf(b)) - Math.max(a.time, b.time) > 0.5;
  const runs = [];
  for (const run of all) if (!runs.some((other) => overlap(run, other))) runs.push(run);
  return { runs, hiding: runs.length < all.length };
}

function showPeriod() {
  if (!place) return;
  const { since, until } = shown();
  fill(panel, { period: joined(`${when(since, secondOf)} to ${secondOf(until)}`, ago(until)) });
}

const draw = eachFrame(() => {
  if (!place || !widthMm) return;
  const { since, until } = shown();
  const { seconds, count, height } = layout();
  const { runs, hiding } = chosenRuns(since, until);
  const starts = Array.from({ length: count }, (_, i) => since + i * seconds);
  const ranges = starts.map((start) => paper.rangeOf(runs, start, start + seconds));
  const swing = Math.max(...ranges.map((range) => range.swing));
  const counts = inCounts(runs);
  const fitting = paper.gainFor(counts ? Math.max(swing, COUNTS_PER_MV) : swing, height);
  const gain = (!counts && Number(panel.gain.value)) || fitting;
  const calibrated = !counts && swing < MOST_MV;
  rows = starts.map((start, i) => {
    return { since: start, until: start + seconds, speed, height, gain, ...ranges[i] };
  });
  if (covers(since, until)) callipers?.keepWithin(runs, since, until);
  const measuring = callipers?.placed ? callipers : null;
  panel.paper.replaceChildren(
    ...rows.map((row) => {
      const sheet = paper.drawPaper(runs, row, mark);
      if (measuring) sheet.append(measuring.draw(runs, row));
      return sheet;
    }),
  );
  const blank = covers(since, until) ? "No ECG was stored at this time." : "Loading…";
  const cut = runs.some((run) => run.samples.includes(null, paper.indexAt(run, since)));
  panel.other.hidden = !hiding;
  fill(panel, {
    blank: runs.length ? "" : blank,
    reading: measuring?.reading(runs, calibrated),
    scale: joined(
      `${speed} mm/s`,
      calibrated && `${Number(gain.toPrecision(3))} mm/mV`,
      ...new Set(runs.map((run) => fetched.sources[run.device_id])),
    ),
    warning: joined(
      !calibrated && "Not in mV: scaled to fit",
      calibrated && !panel.gain.value && gain !== STANDARD_GAIN && "Gain reduced to fit",
      cut && "Lead off where blank",
    ),
  });
  showPeriod();
});

const covers = (since, until) => fetched.since <= since && fetched.until >= until;

/** Fetch what is shown and a margin. One request at a time, however fast the paper is dragged. */
async function load() {
  if (fetching || !place || !widthMm) return;
  const { since, until } = shown();
  if (covers(since, until) && steady() - fetched.at < FRESH_S) return;
  const margin = Math.min(until - since, (LONGEST_FETCH_S - (until - since)) / 2);
  const [asked, before] = [{ since: since - margin, until: until + margin }, fetched];
  fetching = true;
  const reply = await get(`${patientPath}/ecg/strip`, asked).finally(() => (fetching = false));
  if (fetched === before) fetched = { ...asked, ...reply, at: steady() };
  filling &&= !reply.runs.some((run) => run.time < since + 0.5);
  draw();
  return load();
}

function update() {
  if (!place) return;
  draw();
  emit("strip", shown());
  return load();
}

export function moveStripTo(time, share = 0.5) {
  place = { time, share };
  filling = false;
  return update();
}

/** Return the period on the paper and the device that is drawn there, or null with no ECG on it. */
export function onPaper() {
  const period = place && shown();
  const [run] = period ? chosenRuns(period.since, period.until).runs : [];
  return run ? { ...period, deviceId: run.device_id } : null;
}

const scroll = (seconds) => place && moveStripTo(shown().since + seconds, 0);

/** Show the beginning of a finding, on the ECG in which it was found. */
export function markStrip(span, deviceId) {
  mark = span;
  choice = { deviceId, turns: 0 };
  return moveStripTo(span[0], 0.2);
}

/** Bring the paper into view at a moment, and mark it. */
export function showStripAt(time) {
  emit("unpick");
  mark = [unix(time)];
  panel.paper.focus({ preventScroll: true });
  panel.root.scrollIntoView();
  return moveStripTo(unix(time), 0.3);
}

/** Drop what has been fetched, since the chart has changed. */
export function refreshStrip() {
  fetched = { ...fetched, at: -Infinity };
  return load();
}

export async function showNewest() {
  const { until } = await get(`${patientPath}/ecg/extent`);
  emit("unpick");
  [mark, filling] = [null, true];
  place = until && { time: unix(until), share: 1 };
  fetched = { ...fetched, at: -Infinity };
  return update();
}

function zoom(factor) {
  pinched *= factor;
  if (Math.abs(Math.log2(pinched)) < 0.7 || !place) return;
  const next = SPEEDS[SPEEDS.indexOf(speed) + Math.sign(Math.log2(pinched))];
  pinched = 1;
  if (next) setSpeed(next);
}

function setSpeed(next) {
  const { since, until } = shown();
  const marked = mark?.[0] >= since && mark[0] <= until;
  speed = panel.speed.value = next;
  return marked ? moveStripTo(mark[0], 0.2) : moveStripTo((since + until) / 2);
}

function timeAt({ x, y }) {
  const index = Math.floor((y / panel.paper.offsetHeight) * rows.length);
  const row = rows[Math.max(0, Math.min(rows.length - 1, index))];
  const time = row.since + (x / PX_PER_MM - MARGIN_MM) / speed;
  return Math.max(row.since, Math.min(row.until, time));
}

function toggleCallipers() {
  callipers = callipers ? null : new Callipers();
  panel.measure.ariaPressed = Boolean(callipers);
  setData(panel.paper, { measuring: Boolean(callipers) });
  panel.paper.focus({ preventScroll: true });
  draw();
}

function measure(change) {
  change();
  draw();
}

onGestures(panel.paper, {
  pan: (px) => scroll(px / PX_PER_MM / speed),
  zoom,
  grab(point) {
    if (!callipers?.placed) return null;
    measure(() => callipers.grab(timeAt(point), speed));
    return (to) => measure(() => callipers.moveTo(timeAt(to)));
  },
});
onKeys(panel.paper, () => ({
  ArrowLeft: () => scroll(-STANDARD_SPEED / speed),
  ArrowRight: () => scroll(STANDARD_SPEED / speed),
  PageUp: () => scroll(-layout().length),
  PageDown: () => scroll(layout().length),
  End: showNewest,
  "+": () => zoom(2),
  "-": () => zoom(0.5),
  c: toggleCallipers,
  ...(callipers?.placed && {
    ArrowLeft: ({ shiftKey }) => measure(() => callipers.nudge(shiftKey ? -10 : -1)),
    ArrowRight: ({ shiftKey }) => measure(() => callipers.nudge(shiftKey ? 10 : 1)),
    " ": () => measure(() => callipers.changeLeg()),
    Escape: toggleCallipers,
  }),
}));
onWidth(panel.paper, (width) => {
  widthMm = width / PX_PER_MM;
  update();
});
panel.speed.addEventListener("change", () => setSpeed(Number(panel.speed.value)));
panel.gain.addEventListener("change", draw);
onClick(panel.measure, toggleCallipers);
onClick(panel.other, () => measure(() => choice.turns++));
onClick(panel.earlier, () => scroll(-layout().length));
onClick(panel.later, () => scroll(layout().length));
onClick(panel.now, showNewest);

// A strip holds still to be read, but not before an ECG that has just begun has filled it.
on(
  "sweep",
  every(1, () => filling && showNewest()),
);
on("ward down", showPeriod);
