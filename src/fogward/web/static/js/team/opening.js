// Opening a share, answering it, and withdrawing one.

import { post } from "../core/api.js";
import { $, fill, slots } from "../core/dom.js";
import { onSubmit, openForm, toast } from "../core/forms.js";
import { on } from "../core/live.js";
import { ageText, joined } from "../core/words.js";
import { silence } from "../sounds/player.js";
import { aged } from "../sounds/words.js";
import { takePulse } from "./pulse.js";
import { drawShared } from "./shown.js";
import { KINDS, newKey } from "./words.js";

const view = slots($("#shared"));
const [form, withdrawal] = [$("form", view.root), $("#share-withdrawal")];
let opened = null;
let withdrawing;

export async function openShare(message, colleague) {
  const { snapshot, patient_id: patientId } = await post(`/api/team/shares/${message.id}/open`);
  opened = { id: message.id, colleague, key: newKey() };
  fill(view, {
    title: `${KINDS[snapshot.content.kind]} ${message.mine ? "shared with" : "from"} ${colleague.name}`,
    patient: joined(snapshot.name ?? "Name left out", ageText(snapshot.age), snapshot.sex),
    taken: `A copy, not live. Taken ${aged(snapshot.taken)}`,
    question: message.text,
    prompt: message.mine ? "Add to your question" : "Your opinion",
  });
  view.chart.hidden = !patientId;
  view.chart.href = `/patients/${patientId}`;
  view.content.replaceChildren(drawShared(snapshot));
  openForm(form);
  view.root.scrollTop = 0;
  takePulse();
}

export function askToWithdraw(message) {
  withdrawing = message.id;
  fill(slots(withdrawal), { subject: KINDS[message.share] });
  openForm(withdrawal);
}

/** Take a share off the screen if it is withdrawn while it is open. */
export function followRemoval({ id, removal }) {
  if (!removal || opened?.id !== id || !view.root.open) return;
  view.root.close();
  toast(`This share has been ${removal}.`, "warn");
}

onSubmit(form, async ({ text }) => {
  const { id, colleague, key } = opened;
  await post(`/api/team/conversations/${colleague.id}`, { text: text ?? "", answers: id, key });
  takePulse();
});
form.elements.text.addEventListener("input", () => (opened.key = newKey()));
onSubmit(withdrawal, async () => {
  await post(`/api/team/shares/${withdrawing}/withdraw`);
  takePulse();
});
view.root.addEventListener("close", silence);
on("locked", silence);

export function forgetShare() {
  opened = null;
  view.root.close();
  view.content.replaceChildren();
}
