// The dialog that shares something of a patient with a colleague.

import { get, loader, post } from "../core/api.js";
import { $, fill, slots } from "../core/dom.js";
import { onSubmit, openForm, toast } from "../core/forms.js";
import { site } from "../core/site.js";
import { KINDS, newKey, siteOf } from "./words.js";

const form = $("#share");
const view = form && slots(form);
const { patientId } = $("[data-patient-id]").dataset;
let colleagues = [];
let sharing;

const chosen = () => colleagues.find(({ id }) => id === form.elements.to.value);

/** Each new choice sets the name afresh, so that a tick meant for here never goes elsewhere. */
function followChoice() {
  const { id, site: elsewhere } = chosen() ?? { id: "", site: true };
  form.elements.with_name.checked = site.copy_of ? id.startsWith(site.copy_of.id) : !elsewhere;
}

const findColleagues = loader(
  () => get("/api/team/colleagues", { search: view.search.value }),
  ({ items, next }) => {
    colleagues = items;
    const prompt = !items.length ? "Nobody was found" : next ? "Choose, or search for more" : "Choose";
    const options = items.map((each) => new Option(`${each.name} · ${siteOf(each)}`, each.id));
    form.elements.to.replaceChildren(new Option(prompt, ""), ...options);
    if (items.length === 1) options[0].selected = true;
    followChoice();
  },
);

/** `fields` say which recording or period it is, and `what` says so in words. */
export function share(kind, fields, what) {
  sharing = { kind, ...fields, key: newKey() };
  form.elements.to.replaceChildren();
  fill(view, { subject: $("#whose, #heading [data-slot=name]").textContent, what });
  openForm(form);
  return findColleagues();
}

view?.search.addEventListener("input", findColleagues);
// Enter in a search must not send.
view?.search.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
form?.elements.to.addEventListener("change", followChoice);

onSubmit(form, async ({ to, text, with_name }) => {
  const { name } = chosen();
  const body = { ...sharing, to, text: text ?? "", with_name: Boolean(with_name) };
  const { state } = await post(`/api/patients/${patientId}/shares`, body);
  const verb = state === "waiting" ? "is on its way to" : "was shared with";
  toast(`${KINDS[sharing.kind]} ${verb} ${name}. Follow it under Team.`);
});
