// What every signed-in page shares: the alarm banner, the sound and the clock.

import { $, fill, setData, setText, slots } from "../core/dom.js";
import { onClick } from "../core/forms.js";
import { linkIsDown, live, on } from "../core/live.js";
import { site } from "../core/site.js";
import { onAudible, sound } from "../core/sound.js";
import { now, secondOf, steady } from "../core/time.js";
import { MARKS, alarmTitle, count, joined } from "../core/words.js";
import "../hub/copy-line.js";
import "../team/pulse.js";
import { keepAboveDialogs } from "./above-dialogs.js";
import { PAUSE_S, alarmLink, isSounding, quietText, settling } from "./alarm-state.js";
import {
  actOnEach,
  causesOf,
  isCovered,
  membership,
  unacknowledged,
  whoseCause,
} from "./causes.js";
import "./link-target.js";
import { coverage } from "./reach.js";
import { scope } from "./scope.js";
import "./user-menu.js";

const TEST_S = 3.2;
const banner = slots($("#banner"));
const guard = banner.acknowledge && settling(banner.acknowledge);
const pageTitle = document.title;

// A lost link is an alarm like any other, except that only this screen can know of it.
const linkAlarm = { id: "link", priority: "high", state: "active", paused_until: null };
// A site can be out of touch for days, so this sounds only if it goes quiet while the page is open.
const quietAlarm = { id: "quiet", priority: "medium", state: "acknowledged", paused_until: null };
let testUntil = 0;
let shown;

function linkNotice() {
  const stale = live.time
    ? `Nothing here is live since ${secondOf(live.time)}.`
    : "Nothing here is live.";
  return live.link === "lost"
    ? { title: "Connection lost", detail: `${stale} Check patients at the bedside. Reconnecting…` }
    : { title: "Signed out", detail: `${stale} Sign in to see alarms again.`, href: "/sign-in" };
}

function notice(cause) {
  if (!cause) {
    const where = scope.ward ?? coverage();
    const calm = where ? `No alarms in ${where}` : "No alarms";
    return { title: live.link === "live" ? calm : "Connecting…" };
  }
  if (cause.lead === linkAlarm) return linkNotice();
  if (cause.lead === quietAlarm) {
    const detail = `Nothing here is live. ${site.copy_of.name} may have alarms that do not show.`;
    return { title: "Out of touch", detail, href: `/sites/${site.copy_of.id}` };
  }
  const [title, ...also] = new Set([cause.lead, ...cause.others].map(alarmTitle));
  const detail = joined(whoseCause(cause), also.length && `with ${also.join(", ")}`);
  return { title, detail, href: alarmLink(cause.lead) };
}

function showBanner(cause, others, elsewhere) {
  if (cause && (!shown || membership(cause) !== membership(shown))) guard?.unsettle();
  shown = cause;
  const alarm = cause?.lead;
  const { title, detail, href } = notice(cause);
  const sounding = Boolean(alarm) && isSounding(alarm);
  setData(banner.root, { priority: alarm?.priority, sounding, old: alarm?.stale });
  fill(banner, {
    mark: alarm ? MARKS[alarm.priority] : live.link === "live" ? "✓" : "",
    title,
    detail,
    quiet: alarm && alarm !== quietAlarm ? quietText(alarm) : "",
    others: others > 0 ? `+${count(others, "alarm")}` : "",
    elsewhere: elsewhere ? `${elsewhere} elsewhere` : "",
  });
  if (href) banner.link.href = href;
  else banner.link.removeAttribute("href");
  if (guard) banner.acknowledge.hidden = !sounding || alarm === linkAlarm || alarm === quietAlarm;
  banner.pause.hidden = !sounding || (alarm !== linkAlarm && alarm !== quietAlarm);
  setText(banner.pause, alarm === quietAlarm ? "Silence" : `Pause ${PAUSE_S / 60} min`);
  banner.signIn.hidden = live.link !== "signed-out";
  // A page's own title may name its patient.
  const own = live.locked ? "Locked · fogward" : pageTitle;
  document.title = joined(alarm && `${MARKS[alarm.priority]} ${title}`, own);
}

function refresh() {
  if (!linkIsDown()) linkAlarm.paused_until = null;
  if (live.link === "live") quietAlarm.state = "active";
  // Alarms last heard of may since have been dealt with, so a lost link speaks for them all.
  const lost = live.link === "quiet" ? quietAlarm : linkAlarm;
  const all = causesOf(linkIsDown() ? [lost] : live.alarms);
  const causes = all.filter(isCovered);
  const sounding = causes.filter((cause) => isSounding(cause.lead));
  // A cause ranks by its most urgent member, which may have been silenced, so look at the leads.
  const loudest = Object.keys(MARKS)
    .map((priority) => sounding.filter((cause) => cause.lead.priority === priority))
    .find((equals) => equals.length);
  setData(document.body, { link: live.link, stale: linkIsDown() });
  setText($("#clock"), secondOf(now()));
  const others = causes.length - 1 + (linkIsDown() ? 0 : live.leftOut);
  showBanner(loudest?.[0] ?? causes[0], others, all.length - causes.length);
  const newest = loudest?.at(-1).lead;
  if (steady() < testUntil) sound("high", "test");
  else sound(newest?.priority, newest?.id);
}

on("alarms ward down locked scope", refresh);
keepAboveDialogs(banner.root, $("#toast"));
onAudible((audible) => ($("#sound-off").hidden = audible));

onClick(banner.acknowledge, () => {
  if (guard.settled()) actOnEach(unacknowledged(shown), "acknowledge");
});
onClick(banner.pause, () => {
  if (shown.lead === quietAlarm) quietAlarm.state = "acknowledged";
  else linkAlarm.paused_until = now() + PAUSE_S;
  refresh();
});
onClick($("#test-sound"), () => {
  testUntil = steady() + TEST_S;
  refresh();
});
