// Who the patient is and where, and what is unusual about them just now.

import { $, $$, fill, setData, slots } from "../core/dom.js";
import { toast } from "../core/forms.js";
import { live, on } from "../core/live.js";
import { minuteOf, when } from "../core/time.js";
import { ageText, joined } from "../core/words.js";
import { flagShower } from "../parts/flags.js";
import { allFlagsOf, particulars, placeAndName, placeText } from "../parts/identity.js";
import { isMine } from "../parts/scope.js";
import { nearText } from "../presence/words.js";
import { onPatient, patient, patientId } from "./record.js";

const MERGED = "#merged";
const heading = slots($("#heading"));
const showFlags = flagShower(heading.flags);
const menu = $("#patient-menu");

function showState(id, applies, detail) {
  fill(slots($(id)), { detail }).root.hidden = !applies;
}

function show() {
  if (!patient) return;
  const tile = live.tiles.get(patientId);
  const { discharged, standby, care } = patient;
  setData($("#patient"), { discharged: Boolean(discharged), comfort: care.comfort });
  // These two have a line of their own, with a button.
  showFlags({ ...allFlagsOf(tile), comfort: false, unidentified: false });
  fill(heading, {
    name: patient.name,
    near: nearText(tile),
    bed: discharged ? "Discharged" : placeText(patient),
    about: joined(
      patient.birth_date ? tile && ageText(tile.age) : "Age unknown: adult limits apply",
      particulars(patient),
      `${patient.earlier_stays.length ? "readmitted" : "admitted"} ${when(patient.admitted)}`,
    ),
  });
  heading.near.hidden = !tile?.near;
  showState("#in-comfort", care.comfort && !discharged);
  showState("#unnamed", patient.unidentified);
  showState("#gone", discharged, discharged && `Discharged ${when(discharged)}.`);
  showState(
    "#on-standby",
    standby,
    standby && `${standby.reason}, until ${minuteOf(standby.until)}.`,
  );
  $("#mine")?.setAttribute("aria-pressed", isMine(patient));
}

onPatient(({ merged_into: kept }) => {
  if (kept) return location.replace(`/patients/${kept}${MERGED}`);
  show();
  // Every dialog names its patient, so that nothing is charted on the wrong one.
  for (const subject of $$('main dialog [data-slot="subject"]'))
    subject.textContent = placeAndName(patient);
});
on("ward down", show);

menu?.addEventListener("beforetoggle", () => {
  const { bottom, right } = $("#actions").getBoundingClientRect();
  menu.style.top = `${bottom + scrollY}px`;
  menu.style.setProperty("--right", `${right}px`);
});
menu?.addEventListener("click", () => menu.hidePopover(), { capture: true });

if (location.hash === MERGED) {
  history.replaceState(null, "", location.pathname);
  toast("That record was merged into this one.");
}
