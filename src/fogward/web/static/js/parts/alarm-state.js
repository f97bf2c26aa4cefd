// What an open alarm is doing now, and what a person can do about it.

import { post } from "../core/api.js";
import { live } from "../core/live.js";
import { site } from "../core/site.js";
import { countdown, now, unix } from "../core/time.js";
import { bedName, joined } from "../core/words.js";
import { placeOf } from "./scope.js";

export const PAUSE_S = 120;
const SETTLE_MS = 500;
const MENDED_ON_MESSAGES = ["channel_failed", "heartbeat_failed"];
const messagesLink = document.querySelector('nav a[href="/messages"]');
const DEALT_WITH_ON_ROUNDS = ["readings_waiting", "observation_overdue"];

export const isPaused = (alarm) => Boolean(alarm.paused_until) && unix(alarm.paused_until) > now();
export const isSounding = (alarm) => alarm.state === "active" && !isPaused(alarm) && !alarm.stale;

/** The alarm to put first: the most urgent that sounds, unless a quiet one is more urgent still. */
export const foremost = (alarms) =>
  alarms.find((alarm) => isSounding(alarm) && alarm.priority === alarms[0].priority) ?? alarms[0];

/** Say why an alarm is quiet, if it is. */
export function quietText(alarm) {
  if (alarm.stale) return "Not live";
  if (isPaused(alarm)) return `Paused, ${countdown(alarm.paused_until)} left`;
  return alarm.state === "acknowledged" ? "Acknowledged" : "";
}

export function whose(alarm) {
  if (site.part === "hub")
    return joined(alarm.site ?? "Hub", alarm.bed && bedName(alarm.bed), alarm.patient);
  if (!alarm.patient_id) return alarm.device_id ? "Device" : "Gateway";
  const tile = live.tiles.get(alarm.patient_id);
  const place = alarm.bed && joined(alarm.ward, bedName(alarm.bed));
  return tile ? joined(placeOf(tile), tile.name) : (place ?? "Patient");
}

export function alarmLink(alarm) {
  const siteId = alarm.site_id ?? site.copy_of?.id;
  if (alarm.site_id && alarm.patient_id) return `/patients/${alarm.patient_id}`;
  if (DEALT_WITH_ON_ROUNDS.includes(alarm.kind)) return siteId ? `/rounds?site=${siteId}` : "/rounds";
  if (siteId && !alarm.patient_id)
    return alarm.device_id && !alarm.own ? `/devices?site=${siteId}` : `/sites/${siteId}`;
  if (MENDED_ON_MESSAGES.includes(alarm.kind) && messagesLink) return "/messages";
  return alarm.patient_id
    ? `/patients/${alarm.patient_id}`
    : alarm.device_id
      ? "/devices"
      : "/status";
}

export const act = (alarm, action, body) => post(`/api/alarms/${alarm.id}/${action}`, body);

/**
 * Return `unsettle`, to call when a control has just moved or changed its alarm, and `settled`.
 * A finger already on its way was aimed at something else, so for a moment taps do not count.
 */
export function settling(control) {
  let timer;
  return {
    unsettle() {
      control.ariaDisabled = "true";
      clearTimeout(timer);
      timer = setTimeout(() => (control.ariaDisabled = null), SETTLE_MS);
    },
    settled: () => !control.ariaDisabled,
  };
}
