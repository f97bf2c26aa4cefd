// One patient: the live monitor, and the parts of the page that look back or change things.

import { $, fill, setData, slots, stamp } from "../core/dom.js";
import { live, on, watchEcg } from "../core/live.js";
import { site } from "../core/site.js";
import { label } from "../core/words.js";
import "../ecg/overview.js";
import "../ecg/summary.js";
import { showAlarms } from "../parts/alarm-list.js";
import "../parts/export.js";
import { dueness } from "../parts/flags.js";
import "../parts/shell.js";
import { createTile } from "../parts/tile.js";
import { pulseMeasure, showVital } from "../parts/vital.js";
import "../patient/care.js";
import "../patient/changes.js";
import "../patient/circle.js";
import "../patient/details.js";
import "../patient/devices.js";
import "../patient/erase.js";
import "../patient/export-recording.js";
import "../patient/fever.js";
import "../patient/heading.js";
import "../patient/heart.js";
import "../patient/history.js";
import "../patient/home.js";
import "../patient/import.js";
import "../patient/observations.js";
import "../patient/other-signals.js";
import "../patient/position.js";
import { patientId } from "../patient/record.js";
import "../patient/risk.js";
import "../patient/share.js";
import "../patient/sounds.js";
import "../patient/stays.js";
import "../patient/waves.js";
import "../patient/wearables.js";

const monitor = createTile({ id: patientId });
$("#monitor").append(monitor.root);
monitor.sweep.start();
watchEcg([patientId]);

const values = slots($("#values"));
const rows = Object.entries(site.measures).map(([measure, { unit }]) => {
  const view = stamp("latest-row", { label: label(measure), unit });
  $("#latest").append(view.root);
  return [measure, view];
});

/** List every value with its NEWS2 points. What the score lacks is listed too. */
function showLatest({ vitals, news2 }) {
  const pulse = pulseMeasure(vitals);
  // NEWS2 files the pulse under heart_rate, whatever its source.
  const { heart_rate: pulsePoints, ...others } = {
    ...Object.fromEntries(news2?.missing.map((name) => [name, "?"]) ?? []),
    ...news2?.points,
  };
  const points = { ...others, [pulse]: pulsePoints };
  for (const [measure, view] of rows) {
    view.root.hidden = !vitals[measure] && !points[measure] && measure !== pulse;
    fill(view, { points: points[measure] });
    showVital(view, vitals, measure);
  }
}

function showDue(tile) {
  const { state, text } = dueness(tile);
  fill(values, { due: text });
  setData(values.due, { flag: state });
}

showAlarms($("#alarms"), (alarm) => alarm.patient_id === patientId);

on("ward down", () => {
  const tile = live.tiles.get(patientId);
  if (!tile) return;
  monitor.update(tile);
  showLatest(tile);
  showDue(tile);
});
on("alarms", monitor.showAlarm);
on("sweep", ({ traces }) => traces.forEach((trace) => monitor.sweep.add(trace)));
