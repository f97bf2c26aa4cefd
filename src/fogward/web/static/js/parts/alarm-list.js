// Open alarms as cards, one for each cause, with the reasons and one-tap actions.

import { fill, setData, setText, stamp } from "../core/dom.js";
import { live, on } from "../core/live.js";
import { SteadyList } from "../core/steady-list.js";
import { ago, when } from "../core/time.js";
import { MARKS, alarmTitle, joined } from "../core/words.js";
import { limitBehind, openLimit } from "./alarm-limit.js";
import {
  PAUSE_S,
  alarmLink,
  isPaused,
  isSounding,
  quietText,
  settling,
  whose,
} from "./alarm-state.js";
import {
  actOnEach,
  causesOf,
  isCovered,
  membership,
  spansPatients,
  unacknowledged,
  whoseCause,
} from "./causes.js";
import { openStandby } from "./standby.js";

const NO_SIGNAL = [
  "device_silent",
  "lead_off",
  "signal_lost",
  "ecg_lost",
  "ecg_unreadable",
  "ppg_lost",
  "motion_lost",
];

const FALLS = ["fall", "long_lie"];
const CALLERS = ["patient", "caretaker"];

const TOLD_ONCE = ["help_stranded", "audit_flaw", "model_trouble", "sync_trouble"];

/** Falls, calls and fever signs never hold, which says nothing of whether help is still needed. */
const neverHolds = ({ kind, evidence }) =>
  [...FALLS, ...TOLD_ONCE].includes(kind) ||
  kind.startsWith("fever_") ||
  CALLERS.includes(evidence?.value);

function notes(alarm) {
  const by = quietText(alarm) === "Acknowledged" && alarm.acknowledged_by;
  return joined(
    alarm.happened && `Happened at ${when(alarm.happened)}`,
    by ? `Acknowledged by ${by}` : quietText(alarm),
    !alarm.holds && !neverHolds(alarm) && "No longer detected",
  );
}

/** What can be done about an alarm's cause, beyond silencing it. */
function remedyFor(alarm) {
  if (alarm.site_id) return null; // Among every site's alarms, there is no ward to act on.
  if (alarm.patient_id && NO_SIGNAL.includes(alarm.kind))
    return { text: "Standby", open: () => openStandby(alarm.patient_id) };
  return limitBehind(alarm) && { text: "Change limit", open: () => openLimit(alarm) };
}

/** Make a card, or a line in one, stand for an alarm. */
function bind(view, alarm) {
  setData(view.root, { alarmId: alarm.id, patientId: alarm.patient_id ?? "", kind: alarm.kind });
  if (!view.remedy) return view;
  const remedy = remedyFor(alarm);
  view.remedy.hidden = !remedy;
  view.remedy.onclick = remedy?.open;
  return fill(view, { remedy: remedy?.text });
}

function describe(view, alarm, texts) {
  setData(view.root, { priority: alarm.priority, sounding: isSounding(alarm), old: alarm.stale });
  fill(view, {
    mark: MARKS[alarm.priority],
    priority: `${alarm.priority} priority`,
    title: alarmTitle(alarm),
    reason: alarm.reason,
    state: notes(alarm),
    ...texts,
  });
}

function createCard(cause, onResize) {
  const view = stamp("alarm-card");
  const { root, actions, acknowledge, pause, close } = view;
  const guard = actions && settling(actions);
  const allPaused = () => cause.members.every(isPaused);
  const ended = () => cause.members.filter((alarm) => !alarm.holds);
  let lines;
  let shown;

  actions?.addEventListener("click", ({ target }) => {
    if (!guard.settled()) return;
    if (target === acknowledge) actOnEach(unacknowledged(cause), "acknowledge");
    if (target === pause) actOnEach(cause.members, "pause", { seconds: allPaused() ? 0 : PAUSE_S });
    if (target === close) actOnEach(ended(), "close");
  });

  function regroup() {
    bind(view, cause.lead).who.href = alarmLink(cause.lead);
    lines = new Map(cause.others.map((alarm) => [alarm.id, bind(stamp("alarm-line"), alarm)]));
    view.others.replaceChildren(...Array.from(lines.values(), (line) => line.root));
    guard?.unsettle();
    if (shown) onResize(root);
    shown = membership(cause);
  }

  function update(newest) {
    cause = newest;
    if (membership(cause) !== shown) regroup();
    const { lead, others } = cause;
    const several = spansPatients(cause);
    describe(view, lead, {
      age: ago(lead.started),
      who: whoseCause(cause),
      reason: several ? `${whose(lead)}: ${lead.reason}` : lead.reason,
      // Never empty, so that answering an alarm does not move the cards below it.
      state: notes(lead) || `Since ${when(lead.started)}`,
    });
    for (const alarm of others)
      describe(lines.get(alarm.id), alarm, several && { title: whose(alarm) });
    if (!actions) return;
    // The buttons keep their places, so a second tap cannot land on another action.
    acknowledge.toggleAttribute("disabled", !unacknowledged(cause).length);
    close.toggleAttribute("disabled", !ended().length);
    setText(pause, allPaused() ? "Resume" : `Pause ${PAUSE_S / 60} min`);
  }

  return { root, update, moved: guard?.unsettle };
}

/** Keep `container` filled with the open alarms that this screen covers and that pass `wanted`. */
export function showAlarms(container, wanted = () => true) {
  function unsettleBelow(card) {
    for (const { root, moved } of cards.views.values())
      if (card.compareDocumentPosition(root) & Node.DOCUMENT_POSITION_FOLLOWING) moved?.();
  }
  const cards = new SteadyList(container, (cause) => createCard(cause, unsettleBelow));
  on("alarms ward down scope", () =>
    cards.show(causesOf(live.alarms.filter(wanted)).filter(isCovered)),
  );
}
