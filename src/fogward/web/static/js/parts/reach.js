// Shows what a limited user's screen covers, and gives them emergency access beyond it.

import { Refusal, get, loader, post } from "../core/api.js";
import { $, fill, setData, slots, stamp } from "../core/dom.js";
import { STAY_OPEN, onClick, onSubmit, openForm } from "../core/forms.js";
import { live, on } from "../core/live.js";
import { SteadyList } from "../core/steady-list.js";
import { dateOf, every, minuteOf, now, span, unix } from "../core/time.js";
import { bedName, joined } from "../core/words.js";
import { scope, setScope } from "./scope.js";
import { fetchThisPage } from "./this-page.js";

const FORBIDDEN = 403;
const AWAY = "Your beacon is not heard on the premises, so patients are hidden. Alarms still sound.";
const strip = slots($("#reach"));
const ownPatient = location.pathname.match(/^\/patients\/(\w+)/)?.[1];
let held = [];
let covered = null;
let form, view, searched;

/** Say what a limited screen covers, so that "No alarms" claims no more. */
export const coverage = () => covered;

function offer(candidates) {
  const choice = ({ id, name, birth_date: born, ward, bed, discharged, site }) => {
    const { root } = stamp("reach-candidate", {
      candidateName: name,
      candidateAbout: joined(
        site,
        ward,
        bed && bedName(bed),
        discharged && `discharged ${dateOf(discharged)}`,
        born && `born ${born}`,
      ),
    });
    Object.assign($("input", root), { value: id, checked: candidates.length === 1 });
    return root;
  };
  view.candidates.replaceChildren(...candidates.map(choice));
  view.grounds.hidden = !candidates.length;
}

async function submit({ search, patient_id, reason, minutes }) {
  if (search !== searched) {
    const { items, more } = await post("/api/emergencies/search", { search: search ?? "" });
    searched = search;
    offer(items);
    if (!items.length) throw new Refusal("Nobody outside your wards matches that.");
    if (more) throw new Refusal("Others match too. If yours is not here, add to the search.");
    return STAY_OPEN;
  }
  if (!patient_id) throw new Refusal("Find and choose the patient first.");
  if (!reason) throw new Refusal("Give a reason. A few words will do.");
  await post("/api/emergencies", { patient_id, reason, minutes: Number(minutes) });
  if (view.seeking.hidden) await load();
  else location.assign(`/patients/${patient_id}`);
}

/** Ask for a patient and a reason, or with `emergency` only for how much longer. */
function ask(emergency) {
  if (!form) {
    form = $("form", document.body.appendChild(stamp("reach-dialog").root));
    view = slots(form);
    onSubmit(form, submit);
    onClick(view.seek, () => {
      searched = undefined;
      form.requestSubmit();
    });
  }
  openForm(form, { reason: emergency?.reason });
  searched = null;
  view.seeking.hidden = Boolean(emergency);
  offer(emergency ? [{ id: emergency.patient_id, name: emergency.patient }] : []);
}

const rows = new SteadyList(strip.reachHeld, (emergency) => {
  const row = stamp("reach-held", { heldPatient: emergency.patient });
  row.heldPatient.href = `/patients/${emergency.patient_id}`;
  onClick(row.heldRenew, () => ask(emergency));
  onClick(row.heldEnd, () => post(`/api/emergencies/${emergency.id}/end`).then(load));
  const update = ({ until }) =>
    fill(row, { heldUntil: `until ${minuteOf(until)} (${span(unix(until) - now())} left)` });
  return { root: row.root, update };
});
const showHeld = () => rows.show(held.filter(({ until }) => unix(until) > now()));

const load = loader(
  () => get("/api/reach"),
  ({ wards, sites, display_instead: onDisplay, away, may_open: mayOpen, emergencies }) => {
    strip.root.hidden = !wards && !sites && !away;
    strip.reachSeek.hidden = !mayOpen;
    const places = [wards, sites].filter(Boolean).map((names) => names.join(", "));
    const instead = onDisplay && "this display shows and sounds its own wards";
    const limited = joined(`Limited to ${places.join(" at ")}`, instead);
    fill(strip, { reachText: away ? AWAY : limited });
    setData(document.body, { away });
    covered = !places.length ? null : onDisplay ? "this display’s wards" : "your wards";
    // A filter left on a ward that is out of reach would call it quiet, and hush their own.
    const isChosen = (ward) => ward.trim().toLowerCase() === scope.ward.toLowerCase();
    if (wards && scope.ward && !onDisplay && !wards.some(isChosen)) setScope({ ward: null });
    held = emergencies;
    showHeld();
  },
);

/** A record that is no longer one's own must not stay on the screen. */
const leaveIfRefused = loader(
  () => fetchThisPage().catch((refusal) => refusal),
  // The page that says so is refused too, and has no record on it.
  ({ status }) => status === FORBIDDEN && !$("#problem") && location.reload(),
);

let hadTile = false;
// The stream has no news of limits that were lifted while it was down.
const loadNowAndThen = every(60, () => !strip.root.hidden && load());

on("reach", () => {
  if (ownPatient) leaveIfRefused();
  load();
});
on("ward", () => {
  const hasTile = live.tiles.has(ownPatient);
  if (hadTile && !hasTile && covered) leaveIfRefused();
  hadTile = hasTile;
  loadNowAndThen();
});
on("ward down", showHeld);
onClick(strip.reachSeek, () => ask());
