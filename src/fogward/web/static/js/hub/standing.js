// How a site stands, in the words that the hub's pages share.

import { fill, setData, setText } from "../core/dom.js";
import { linkIsDown } from "../core/live.js";
import { ago } from "../core/time.js";
import { MARKS, backlogText } from "../core/words.js";

const HEALTH = {
  quiet: ["Out of touch", "bad"],
  failing: ["Checks failing", "bad"],
  behind: ["Behind", "warn"],
  new: ["Not heard yet", "warn"],
  working: ["Working", "ok"],
  revoked: ["Revoked", "plain"],
};

/** Fill a view's `health`, `confirmed` and `backlog` slots, and those of the `counts` macro. */
export function showStanding(view, site) {
  const live = site.live && !linkIsDown();
  const [health, tone] = linkIsDown() ? ["Not live", "warn"] : HEALTH[site.health];
  const any = Object.values(site.alarms).some(Boolean);
  const known = site.unanswered ? `${site.unanswered} unanswered` : any ? "" : "None";
  fill(view, {
    health,
    confirmed: site.confirmed ? ago(site.confirmed) : "never",
    backlog: live ? backlogText(site) : "unknown",
    aboutAlarms: live ? known : any ? "as last heard" : "Alarms unknown",
  });
  for (const [priority, mark] of Object.entries(MARKS))
    setText(view[`${priority}Count`], site.alarms[priority] ? `${mark} ${site.alarms[priority]}` : "");
  setData(view.health, { tone });
  setData(view.counts, { old: !live });
}
