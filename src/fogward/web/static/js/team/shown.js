// Draws what was shared. Each function returns an element that is to be in the page at once.

import { $$, fill, onWidth, setText, stamp } from "../core/dom.js";
import { onClick } from "../core/forms.js";
import { secondOf, span, unix, when } from "../core/time.js";
import { joined, sentence } from "../core/words.js";
import { COUNTS_PER_MV, MOST_MV, inCounts } from "../ecg/counts.js";
import * as paper from "../ecg/paper.js";
import { play, playThrough, silence } from "../sounds/player.js";
import { Trace } from "../sounds/trace.js";
import { aged, dated, processingText, showOutcome } from "../sounds/words.js";

const ROW_MM = 40;

function heartSound(shared) {
  const bytes = Uint8Array.from(atob(shared.samples), (each) => each.charCodeAt());
  const counts = new Int16Array(bytes.buffer, 0, bytes.length >> 1);
  const sound = { rate: shared.rate, samples: Float32Array.from(counts, (count) => count / 32768) };
  const duration = counts.length / shared.rate;
  const part = shared.whole_s > duration + 1 ? `of ${span(shared.whole_s)}` : "long";
  const rate = shared.heart_rate && `heart rate ${Math.round(shared.heart_rate)}/min`;
  const view = stamp("shared-sound", {
    site: sentence(shared.site),
    about: joined(aged(shared.time), `${span(duration)} ${part}`, rate),
    caution: `Recorded with ${processingText(shared.processing)} on, which can erase a murmur.`,
    standing: shared.reviewed ? "A clinician reviewed this result." : "The result is the model’s, unreviewed.",
  });
  view.caution.hidden = !shared.processing.length;
  showOutcome(view.result, shared.result);
  let [at, playing] = [0, false];
  const setPlaying = (now) => setText(view.play, (playing = now) ? "Pause" : "Play");
  const moveTo = (time) => trace.moveTo((at = Math.min(time, duration)));
  const onTime = (time) => {
    setPlaying(true);
    moveTo(time);
  };
  const playOn = () => play(sound, at > duration - 0.01 ? 0 : at, duration, onTime, () => setPlaying(false));
  const onPick = (time) => {
    moveTo(time);
    if (playing) playOn();
  };
  const trace = new Trace(view.trace, sound, { ...shared, duration }, { onPick });
  onClick(view.play, () => (playing ? silence() : playOn()));
  for (const output of $$("[name=output]", view.root))
    output.addEventListener("change", () => playThrough(output.value));
  playThrough("speaker");
  return view.root;
}

function ecg({ since, seconds, runs }) {
  const view = stamp("shared-ecg");
  const speed = paper.STANDARD_SPEED;
  onWidth(view.paper, (width) => {
    if (!width) return;
    const each = Math.max(1, Math.floor((width / paper.PX_PER_MM - paper.MARGIN_MM) / 5) / 5);
    const rows = Array.from({ length: Math.ceil(seconds / each - 0.01) }, (_, i) => {
      const row = { since: since + i * each, until: since + Math.min(seconds, (i + 1) * each) };
      return { ...row, ...paper.rangeOf(runs, row.since, row.until) };
    });
    const counts = inCounts(runs);
    const swing = Math.max(counts ? COUNTS_PER_MV : 0, ...rows.map((row) => row.swing));
    const gain = paper.gainFor(swing, ROW_MM);
    const sheets = rows.map((row) => paper.drawPaper(runs, { ...row, speed, gain, height: ROW_MM }));
    view.paper.replaceChildren(...sheets);
    const scale = swing < MOST_MV ? `${Number(gain.toPrecision(3))} mm/mV` : "not in mV: scaled to fit";
    const period = `${when(since, secondOf)} to ${secondOf(since + seconds)}`;
    fill(view, { scale: joined(period, `${speed} mm/s`, scale) });
  });
  return view.root;
}

function wholeCase({ vitals, sections }, taken) {
  const view = stamp("shared-case");
  [view.table.hidden, view.none.hidden] = [!vitals.length, Boolean(vitals.length)];
  for (const { label, value, time, remark, range } of vitals) {
    const age = time && `${span(unix(taken) - unix(time))} old`;
    view.vitals.append(stamp("shared-vital", { label, value: value ?? "None", remark, age, range }).root);
  }
  const parts = sections.map(({ title, lines }) => {
    const section = stamp("shared-section", { title });
    for (const { text, time } of lines.length ? lines : [{ text: "None recorded" }])
      section.lines.append(stamp("shared-line", { text, time: time && dated(time) }).root);
    return section.root;
  });
  view.root.prepend(...parts.slice(0, 1));
  view.root.append(...parts.slice(1));
  return view.root;
}

export const drawShared = ({ content, taken }) =>
  ({ heart_sound: heartSound, ecg, case: wholeCase })[content.kind](content, taken);
