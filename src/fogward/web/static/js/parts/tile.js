// One patient's monitor: who, the ECG, the values, NEWS2, the flags and the foremost alarm.

import { $$, fill, setData, slots, stamp } from "../core/dom.js";
import { onClick } from "../core/forms.js";
import { linkIsDown, live } from "../core/live.js";
import { MARKS, ageText, alarmTitle, bedName, joined, shortLabel } from "../core/words.js";
import { nearFlag } from "../presence/words.js";
import { foremost, isSounding, quietText } from "./alarm-state.js";
import { causesOf } from "./causes.js";
import { dueness, flagShower, flagsOf, showScore, standbyText } from "./flags.js";
import { otherWard } from "./scope.js";
import { openStandby } from "./standby.js";
import { Sweep } from "./sweep.js";
import { pulseMeasure, showVital } from "./vital.js";

const ECG_NOTES = {
  good: "",
  unreadable: "ECG unreadable",
  lead_off: "Lead off",
  silent: "No ECG signal",
};

function dueFlag(tile) {
  const { state, text } = dueness(tile);
  return ["due", "overdue"].includes(state) && { [state]: `Obs ${text}` };
}

export function createTile({ id }) {
  const view = stamp("tile");
  const vitals = Object.fromEntries(
    $$("[data-vital]", view.root).map((el) => [el.dataset.vital, slots(el)]),
  );
  const sweep = new Sweep(view.canvas);
  const showFlags = flagShower(view.flags);
  onClick(view.back, () => openStandby(id));
  setData(view.root, { tile: id });
  view.name.href = `/patients/${id}`;

  function showAlarm() {
    const alarms = live.alarms.filter((alarm) => alarm.patient_id === id);
    const alarm = foremost(alarms);
    const others = causesOf(alarms).length - 1;
    const more = others > 0 ? `, and ${others} more` : "";
    setData(view.root, {
      priority: alarm?.priority,
      sounding: Boolean(alarm) && isSounding(alarm),
    });
    fill(view, {
      alarm:
        alarm && joined(`${MARKS[alarm.priority]} ${alarmTitle(alarm)}${more}`, quietText(alarm)),
    });
  }

  function update(tile) {
    const pulse = pulseMeasure(tile.vitals);
    fill(vitals.pulse, { label: shortLabel(pulse) });
    showVital(vitals.pulse, tile.vitals, pulse);
    showVital(vitals.pressure, tile.vitals, "systolic", "diastolic");
    for (const measure of ["spo2", "resp_rate", "temperature"])
      showVital(vitals[measure], tile.vitals, measure);
    setData(view.root, {
      ecg: tile.ecg ?? "none",
      standby: Boolean(tile.standby) && !linkIsDown(),
      namesake: tile.namesake,
    });
    showScore(view, tile);
    const limits = tile.own_limits && "Own limits";
    showFlags({ ...flagsOf(tile), limits, ...dueFlag(tile), ...nearFlag(tile) });
    fill(view, {
      bed: bedName(tile.bed),
      name: tile.name,
      about: joined(otherWard(tile), ageText(tile.age), tile.sex?.[0].toUpperCase()),
      note: linkIsDown() ? "Not live" : tile.ecg ? (ECG_NOTES[tile.ecg] ?? tile.ecg) : "No ECG",
      away: tile.standby && standbyText(tile.standby),
    });
    if (linkIsDown()) sweep.clear();
    showAlarm();
  }

  return { root: view.root, sweep, update, showAlarm, dispose: () => sweep.stop() };
}
