// One recording: its result, its trace and, on a screen, its player.

import { Refusal } from "../core/api.js";
import { fill, setData, setText, stamp } from "../core/dom.js";
import { onClick } from "../core/forms.js";
import { span } from "../core/time.js";
import { count, joined, sentence } from "../core/words.js";
import { share } from "../team/sharing.js";
import { fetchSound, wavPath } from "./chart.js";
import { play, silence } from "./player.js";
import { offerReview } from "./review.js";
import { Trace } from "./trace.js";
import { aged, dated, figuresText, outcomeText, processingText, showOutcome } from "./words.js";

function reviewText({ review, withdrawn, report }) {
  if (withdrawn) return `Withdrawn by ${withdrawn.by}, ${dated(withdrawn.time)}: ${withdrawn.reason}`;
  if (!review) return report.usable ? "Not reviewed by a clinician." : "";
  const model = outcomeText(report.verdict ?? "unusable").toLowerCase();
  const what = review.answer === "confirmed" ? "Confirmed" : `Corrected from “${model}”`;
  return joined(`${what} by ${review.by}, ${dated(review.time)}`, review.note);
}

function cautionText({ processing, report: { skipped } }) {
  const erased = `Recorded with ${processingText(processing)} on, which can erase a murmur.`;
  const unused = `${count(skipped.length, "unusable part")} left out.`;
  return [processing.length && erased, skipped.length && unused].filter(Boolean).join(" ");
}

class Card {
  #playing = false;

  constructor(recording, options) {
    Object.assign(this, { recording, options, view: stamp("sound-card") });
    const { view } = this;
    view.root.dataset.recordingId = recording.id;
    if (!view.play) return;
    const { duration, stretch } = recording.report;
    view.position.max = duration;
    view.playStretch.hidden = !stretch;
    view.download.href = wavPath(recording);
    view.download.download = `heart-${recording.site}-${recording.time.slice(0, 10)}.wav`;
    onClick(view.play, () => (this.#playing ? silence() : this.#playOn()));
    onClick(view.playStretch, () => this.#play(stretch.start, stretch.end));
    view.position.addEventListener("input", () => this.#seek(view.position.valueAsNumber));
    const what = `The ${recording.site} heart sound of ${dated(recording.time)}: a minute of it at most.`;
    onClick(view.share, () => share("heart_sound", { recording_id: recording.id }, what));
    offerReview(view, () => this.recording);
  }

  /** Return once the trace is drawn, or has failed to be. */
  show(recording) {
    const { view } = this;
    const { site, time, by, report, result, withdrawn, review } = (this.recording = recording);
    showOutcome(view.result, withdrawn ? null : result);
    setData(view.root, { withdrawn: Boolean(withdrawn), result });
    const [name, at] = [sentence(site), view.play ? aged(time) : dated(time)];
    const dates = this.options.byDate;
    fill(view, {
      title: dates ? at : name,
      about: joined(dates ? name : at, `${span(report.duration)} long`, by),
      advice: result === "unusable" ? report.advice : "",
      caution: cautionText(recording),
      figures: result === "unusable" ? "" : figuresText(report),
      review: reviewText(recording),
      model: `Model ${report.model}`,
    });
    if (view.share) view.share.hidden = Boolean(withdrawn);
    if (view.answers) {
      view.answers.hidden = Boolean(withdrawn);
      view.confirm.hidden = !report.usable || Boolean(review);
      setText(view.correct, review ? "Change review" : "Correct it");
    }
    if (!withdrawn) return this.#load();
    this.stop();
  }

  stop() {
    if (this.#playing) silence();
  }

  #load() {
    this.loading ??= fetchSound(this.recording).then(
      (sound) => {
        const options = { width: this.options.width, onPick: (time) => this.#seek(time) };
        this.trace = new Trace(this.view.trace, sound, this.recording.report, options);
        setText(this.view.error, "");
      },
      (error) => {
        this.loading = null;
        setText(this.view.error, error.message);
      },
    );
    return this.loading;
  }

  #moveTo(time) {
    this.view.position.value = time;
    this.trace?.moveTo(time);
  }

  #seek(time) {
    if (!this.view.play) return;
    const { duration } = this.recording.report;
    this.#moveTo(Math.min(time, duration));
    if (this.#playing && time < duration) this.#playOn();
  }

  #playOn() {
    const [time, { duration }] = [this.view.position.valueAsNumber, this.recording.report];
    return this.#play(time > duration - 0.01 ? 0 : time, duration);
  }

  async #play(start, end) {
    await this.#load();
    if (!this.trace) throw new Refusal("The sound could not be fetched.");
    const setPlaying = (playing) => {
      this.#playing = playing;
      setText(this.view.play, playing ? "Pause" : "Play");
    };
    const onTime = (time) => {
      setPlaying(true);
      this.#moveTo(time);
    };
    play(this.trace.sound, start, end, onTime, () => setPlaying(false));
  }
}

/** Return a function that shows recordings in `list`. One that stays keeps playing. */
export function cards(list, options = {}) {
  const shown = new Map();
  return (recordings) => {
    for (const [id, card] of shown) {
      if (recordings.some((each) => each.id === id)) continue;
      card.stop();
      card.view.root.remove();
      shown.delete(id);
    }
    const drawn = recordings.map((recording, place) => {
      if (!shown.has(recording.id)) shown.set(recording.id, new Card(recording, options));
      const card = shown.get(recording.id);
      const there = list.children[place] ?? null;
      if (there !== card.view.root) list.insertBefore(card.view.root, there);
      return card.show(recording);
    });
    return Promise.all(drawn);
  };
}
