// Tells the gateway that a person is at this screen, which puts off its lock.

import { post } from "../core/api.js";
import { every } from "../core/time.js";

const REPORT_EVERY_S = 30;

/** `wanted` says whether there is anyone signed in to report. */
export function reportActivity(wanted = () => true) {
  // If a report is lost, the screen only locks a little early.
  const report = every(REPORT_EVERY_S, () => post("/api/session/activity").catch(() => {}));
  for (const gesture of ["pointerdown", "keydown", "wheel"]) {
    addEventListener(gesture, () => wanted() && report(), { capture: true, passive: true });
  }
}
