// Exporting all that is held on a patient, and erasing it once their name has been typed.

import { get, post } from "../core/api.js";
import { $, slots } from "../core/dom.js";
import { onClick, onSubmit, openForm } from "../core/forms.js";
import { site } from "../core/site.js";
import { patientPath } from "./record.js";

const ALWAYS = "Backups, exports, printouts and messages that have been sent";

const form = $("#erase-form");
const item = (text) => Object.assign(document.createElement("li"), { textContent: text });

onClick($("#erase"), async () => {
  const [patient, erasures] = await Promise.all([get(patientPath), get("/api/erasures")]);
  const view = slots(form);
  view.subject.textContent = patient.name;
  view.beyond.replaceChildren(...[ALWAYS, ...erasures.out_of_reach].map(item));
  view.admitted.hidden = Boolean(patient.discharged);
  view.erasable.hidden = $("footer .danger", form).disabled = !patient.discharged;
  openForm(form);
});

onSubmit(form, async ({ confirm }) => {
  await post(`${patientPath}/erasure`, { confirm });
  location.replace(site.copy_of ? `/patients?site=${site.copy_of.id}` : "/patients");
});
