// Word of this user's messages, and the count of the unread in the navigation.

import { get } from "../core/api.js";
import { $, setText } from "../core/dom.js";
import { emit, on } from "../core/live.js";
import { every } from "../core/time.js";

const badge = $("#unread");
const EVERY_S = $("#team") ? 0.5 : 3;

/** Emits `team` with the reply. A failure is the link's, which has its own alarm. */
export async function takePulse() {
  if (!badge.parentElement.offsetParent) return; // The user at this screen has no messages.
  const pulse = await get("/api/team/unread").catch(() => null);
  if (!pulse) return;
  setText(badge.firstElementChild, pulse.unread > 99 ? "99+" : pulse.unread || "");
  badge.hidden = !pulse.unread;
  emit("team", pulse);
}

// Only a heartbeat asks, so nothing is fetched while the screen is locked.
if (badge) on("ward", every(EVERY_S, takePulse));
