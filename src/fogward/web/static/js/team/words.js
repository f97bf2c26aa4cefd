// How colleagues, shares and the fate of a message are put into words.

import { site } from "../core/site.js";

export const KINDS = { heart_sound: "Heart sound", ecg: "ECG strip", case: "Case" };

export const siteOf = (colleague) => colleague.site ?? (site.part === "gateway" ? "This site" : "The hub");

/** Sent twice with the same key, a message goes once. */
export const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

export function stateText({ mine, state, cause, opened, removal, still_there }) {
  if (!mine) return "";
  if (removal) return still_there ? "Not yet deleted at their site" : "";
  if (state === "refused") return `✕ Not delivered: ${cause}`;
  return { waiting: "Waiting", delivered: "✓ Delivered", read: `✓✓ ${opened ? "Opened" : "Read"}` }[state];
}
