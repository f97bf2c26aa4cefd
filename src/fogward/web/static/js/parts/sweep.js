// A live ECG that sweeps across a canvas, wiping the old trace ahead of it.

import { steady } from "../core/time.js";
import { COUNTS_PER_MV, inCounts } from "../ecg/counts.js";

const FRAME_S = 1 / 20;
const ERASER_S = 0.2;
/** The pen starts this far behind the data, so that an uneven network does not stall it. */
const CUSHION_S = 0.25;
const MOST_LAG_S = 2;
/** The least range drawn, in mV, so that a flat line's noise is never blown up into a rhythm. */
const LEAST_RANGE = 1.5;

const running = new Set();
const endOf = (trace) => trace.time + trace.samples.length / trace.fs;

export class Sweep {
  #traces = [];
  /** The time that has been drawn up to. */
  #pen = null;
  #scale = { middle: 0, range: LEAST_RANGE };
  #seconds = 5;
  #sizes = new ResizeObserver(([entry]) => this.#resize(entry.contentRect));

  constructor(canvas) {
    this.canvas = canvas;
  }

  start() {
    running.add(this);
    this.#sizes.observe(this.canvas);
  }

  stop() {
    running.delete(this);
    this.#sizes.disconnect();
    this.clear();
    this.canvas.width = 0;
  }

  clear() {
    this.#traces = [];
    this.#pen = null;
    this.#redraw();
  }

  add(trace) {
    if (!running.has(this)) return;
    const oldest = trace.time - MOST_LAG_S - this.#seconds;
    this.#traces = [
      ...this.#traces.filter((old) => endOf(old) > oldest && old.time < trace.time),
      trace,
    ];
    const lag = trace.time - this.#pen;
    const astray = this.#pen === null || lag < 0 || lag > MOST_LAG_S;
    if (astray) this.#pen = trace.time - CUSHION_S;
    if (this.#rescale() || astray) this.#redraw();
  }

  /** The pen moves on when data stops, so an old trace is wiped and never stands as if live. */
  advance(seconds) {
    if (this.#pen === null) return;
    const from = this.#pen;
    this.#pen += seconds;
    if (seconds > ERASER_S) this.#redraw();
    else this.#draw(from, this.#pen);
  }

  #resize({ width, height }) {
    if (!height) return;
    this.canvas.width = width * devicePixelRatio;
    this.canvas.height = height * devicePixelRatio;
    this.#seconds = Math.min(10, Math.max(3, (1.3 * width) / height));
    this.colour = getComputedStyle(this.canvas).color;
    this.#redraw();
  }

  /** Fit the trace to the height, but only when it has outgrown it or shrunk a long way. */
  #rescale() {
    let [low, high] = [Infinity, -Infinity];
    for (const { samples } of this.#traces) {
      for (const sample of samples) {
        if (sample === null) continue;
        if (sample < low) low = sample;
        if (sample > high) high = sample;
      }
    }
    if (low > high) return false;
    const { middle, range } = this.#scale;
    const least = LEAST_RANGE * (inCounts(this.#traces) ? COUNTS_PER_MV : 1);
    const wanted = Math.max(least, 1.25 * (high - low));
    if (low >= middle - range / 2 && high <= middle + range / 2 && wanted > range / 1.6)
      return false;
    this.#scale = { middle: (low + high) / 2, range: wanted };
    return true;
  }

  #redraw() {
    this.canvas.getContext("2d").clearRect(0, 0, this.canvas.width, this.canvas.height);
    if (this.#pen !== null) this.#draw(this.#pen - this.#seconds + ERASER_S, this.#pen);
  }

  #draw(from, to) {
    const { width, height } = this.canvas;
    const { middle, range } = this.#scale;
    const speed = width / this.#seconds;
    const xOf = (time) => (time % this.#seconds) * speed;
    const ink = this.canvas.getContext("2d");
    for (const lap of [0, width]) ink.clearRect(xOf(to) - lap + 1, 0, ERASER_S * speed, height);

    ink.beginPath();
    let last = null;
    for (const { time, fs, samples } of this.#traces) {
      // Starting a sample early joins this stroke to the one before.
      const first = Math.max(0, Math.floor((from - time) * fs) - 1);
      for (let i = first; i < samples.length && time + i / fs <= to; i++) {
        if (samples[i] === null || time + i / fs < from - 2 / fs) continue;
        const x = xOf(time + i / fs);
        const y = height * (0.5 - (samples[i] - middle) / range);
        if (last !== null && Math.abs(x - last) < (2.5 * speed) / fs) ink.lineTo(x, y);
        else ink.moveTo(x, y);
        last = x;
      }
    }
    Object.assign(ink, {
      strokeStyle: this.colour,
      lineWidth: Math.max(1.4, height / 70),
      lineJoin: "round",
    });
    ink.stroke();
  }
}

let drawn = steady();
// A timer, because asking for every animation frame keeps a small computer busy between drawings.
setInterval(() => {
  if (document.hidden) return;
  const elapsed = steady() - drawn;
  drawn += elapsed;
  for (const sweep of running) sweep.advance(elapsed);
}, FRAME_S * 1000);
