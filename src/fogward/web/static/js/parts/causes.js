// Alarms with one cause, which are shown, counted and answered as one.

import { live } from "../core/live.js";
import { act, isSounding, whose } from "./alarm-state.js";
import { covers, inWalkingOrder, placeOf } from "./scope.js";

/** Gather alarms by cause, most urgent first. The most urgent member that sounds is the `lead`. */
export function causesOf(alarms) {
  const groups = new Map();
  for (const alarm of alarms) {
    const id = alarm.group || alarm.id;
    if (!groups.get(id)?.push(alarm)) groups.set(id, [alarm]);
  }
  return Array.from(groups, ([id, members]) => {
    const lead = members.find(isSounding) ?? members[0];
    return { id, lead, members, others: members.filter((alarm) => alarm !== lead) };
  });
}

export const isCovered = (cause) => cause.members.some(covers);

export const spansPatients = ({ lead, others }) =>
  others.some((alarm) => alarm.patient_id !== lead.patient_id);

/** Name the patient, or every bed when one cause has reached several. */
export function whoseCause(cause) {
  if (!spansPatients(cause)) return whose(cause.lead);
  if (cause.lead.site) return `${cause.lead.site} · several patients`;
  const tiles = new Set(cause.members.map((alarm) => live.tiles.get(alarm.patient_id)));
  return [...tiles]
    .filter(Boolean)
    .sort(inWalkingOrder)
    .map((tile) => (tile.bed ? placeOf(tile) : tile.name))
    .join(" · ");
}

/** Changes whenever a tap would answer something else. */
export const membership = ({ lead, others }) =>
  [lead.id, ...others.map((alarm) => alarm.id).sort()].join();

export const actOnEach = (alarms, action, body) =>
  Promise.all(alarms.map((alarm) => act(alarm, action, body)));

export const unacknowledged = ({ members }) => members.filter((alarm) => alarm.state === "active");
