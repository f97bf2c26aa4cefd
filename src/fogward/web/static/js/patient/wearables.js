// The last day's falls, steps and gait, and whether the finger and motion sensors can be read.

import { get, loader } from "../core/api.js";
import { $, fill, setData, slots, stamp } from "../core/dom.js";
import { linkIsDown, on } from "../core/live.js";
import { ago, every, span, when } from "../core/time.js";
import { joined } from "../core/words.js";
import { onCorrections, patientPath } from "./record.js";

const SENSORS_S = 3;
const ACTIVITY_S = 15;
const FALLS_SHOWN = 5;
const QUALITIES = {
  ppg: { good: "Clear pulse", noisy: "Too noisy", absent: "No finger" },
  motion: { good: "Watching for falls", absent: "Cannot be read" },
  any: { starting: "Starting", silent: "Stopped", unknown: "Not live" },
};
const UNCALIBRATED =
  "This sensor is not calibrated, and may read several points too high. " +
  "Its SpO₂ is charted and alarms only when it is low.";

const movement = slots($("#movement"));
const finger = slots($("#finger"));
let sensors = [];
let recorded = false;

function sensorRow({ name, signal, time, perfusion, calibrated, worn, ...sensor }) {
  const quality = linkIsDown() ? "unknown" : sensor.quality;
  const unverified = quality === "good" && sensor.unverified_spo2;
  const view = stamp("sensor", {
    name,
    quality: QUALITIES[signal][quality] ?? QUALITIES.any[quality],
    about: joined(
      worn && `At the ${worn}`,
      unverified && `Unverified SpO₂ ${Math.round(unverified)}%`,
      perfusion && `Perfusion ${perfusion.toFixed(1)}%`,
      ago(time),
    ),
    caution: calibrated === false ? UNCALIBRATED : "",
  });
  setData(view.quality, { tone: quality === "good" ? "ok" : quality !== "starting" && "warn" });
  return view.root;
}

function showSensors() {
  const rows = (signal) => sensors.filter((each) => each.signal === signal).map(sensorRow);
  finger.sensors.replaceChildren(...rows("ppg"));
  movement.sensors.replaceChildren(...rows("motion"));
  finger.root.hidden = !finger.sensors.firstChild;
  movement.root.hidden = !movement.sensors.firstChild && !recorded;
}

function fallEntry({ time, long_lie: longLie }) {
  const text = longLie ? "Fell, and was not up a minute later" : "Fell";
  return stamp("fall-entry", { time: when(time), text }).root;
}

function showActivity({ steps, seconds, steadiness, falls, last }) {
  const total = Object.values(seconds).reduce((sum, each) => sum + each);
  const active = total - seconds.resting;
  recorded = Boolean(last || falls.length);
  fill(movement, {
    falls: recorded ? `${falls.length}` : "–",
    steps: steps?.toLocaleString("en-GB") ?? "–",
    active: !last ? "–" : active ? span(active) : "None",
    steadiness: steadiness?.toFixed(2) ?? "–",
    basis: last
      ? `From ${span(total)} of recording, up to ${when(last)}. Steadiness is 1 if every stride is alike: watch for a drop.`
      : "Counted a minute at a time. Nothing so far.",
  });
  movement.list.replaceChildren(...falls.slice(0, FALLS_SHOWN).map(fallEntry));
  showSensors();
}

const loadActivity = loader(() => get(`${patientPath}/activity`), showActivity);
const loadSensors = loader(
  () => get(`${patientPath}/sensors`),
  ({ items }) => {
    sensors = items;
    showSensors();
  },
);

onCorrections(loadActivity);
on("ward", every(ACTIVITY_S, loadActivity));
on("ward", every(SENSORS_S, () => linkIsDown() || loadSensors()));
on("down", showSensors);
