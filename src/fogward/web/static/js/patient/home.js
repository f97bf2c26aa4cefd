// Care at home: the patient's phones, and the advice that they show.

import { call, get, list, loader, post } from "../core/api.js";
import { $, fill, slots, stamp, whenChanged } from "../core/dom.js";
import { onClick, onSubmit, openForm, toast } from "../core/forms.js";
import { on } from "../core/live.js";
import { ago, every, minuteOf, when } from "../core/time.js";
import { count, joined, sentence } from "../core/words.js";
import { offerCopy } from "../parts/copy.js";
import { qrCode } from "../parts/qr.js";
import { byline, entry } from "./entries.js";
import { onCorrections, patientPath } from "./record.js";

const REFRESH_S = 10;
const JOINING_S = 2;
const panel = slots($("#at-home"));
const inviteForm = $("#invite-form");
const helplineForm = $("#helpline-form");
const revokeForm = $("#revoke-form");
const adviceForm = $("#advice-form");
const code = $("#invitation") && slots($("#invitation"));
let helpline;
let advice = [];
let leaving;
let invited;

const helplineFields = () => ({ ring: helpline?.name, number: helpline?.number });
const openIfUsed = whenChanged((used) => used && (panel.root.open = true));

function phoneEntry({ id, name, about, text }) {
  const revoke = () => {
    leaving = id;
    fill(slots(revokeForm), { subject: name });
    openForm(revokeForm);
  };
  const view = stamp("phone-entry", { about, text });
  onClick(view.revokePhone, revoke);
  return view.root;
}

const showPhones = whenChanged((rows) => panel.phones.replaceChildren(...rows.map(phoneEntry)));

const loadPhones = loader(
  () => get(`${patientPath}/phones`),
  (reply) => {
    const phones = reply.items;
    const state = ({ joined: since, seen }) =>
      since
        ? joined(`Joined ${when(since)}`, seen && `last open ${ago(seen)}`)
        : "Waiting for its code to be scanned";
    const row = (phone) => ({
      id: phone.id,
      name: phone.name,
      about: state(phone),
      text: phone.role === "patient" ? "The patient's phone" : `${phone.name}, caretaker`,
    });
    helpline = reply.helpline;
    showPhones(phones.map(row));
    const number = phones.filter((phone) => phone.joined).length;
    fill(panel, {
      gist: number ? count(number, "phone") : "no phone",
      ring: helpline && `If a call fails, they ring ${helpline.name}, ${helpline.number}.`,
    });
    panel.helpline.hidden = !phones.length;
    openIfUsed(phones.length > 0);
    if (code?.root.open && phones.some((phone) => phone.id === invited && phone.joined)) {
      code.root.close();
      toast("The phone has joined.");
    }
  },
);

const loadAdvice = loader(
  () => list(`${patientPath}/advice`),
  whenChanged((items) => {
    const row = ({ topic, time, by, text }) =>
      entry({ about: joined(sentence(topic), byline(time, by)), text }).root;
    panel.advice.replaceChildren(...(advice = items).map(row));
  }),
);

function showCode({ id, link, qr, expires, public: isPublic }) {
  invited = id;
  code.qr.replaceChildren(qrCode(qr));
  fill(code, { text: link, until: minuteOf(expires), copy: "Copy" });
  code.local.hidden = isPublic;
  code.root.showModal();
}

function showTopic() {
  const texts = advice.filter(({ topic }) => topic === adviceForm.topic.value);
  adviceForm.text.value = texts.map(({ text }) => text).join("\n");
}

function askName() {
  const field = inviteForm.elements.name;
  field.required = inviteForm.elements.role.value === "caretaker";
  field.closest("label").hidden = !field.required;
}

onClick($("#invite"), () => {
  openForm(inviteForm, helplineFields());
  askName();
});
inviteForm?.addEventListener("change", askName);
onSubmit(inviteForm, async ({ role, name, ring, number }) => {
  const body = { role, name: role === "caretaker" ? name : null, helpline: { name: ring, number } };
  showCode(await post(`${patientPath}/phones`, body));
  loadPhones();
});
onClick($("#change-helpline"), () => openForm(helplineForm, helplineFields()));
onSubmit(helplineForm, async ({ ring, number }) => {
  await call("PUT", `${patientPath}/helpline`, { name: ring, number });
  loadPhones();
});
onSubmit(revokeForm, async () => {
  await call("DELETE", `${patientPath}/phones/${leaving}`);
  toast("The phone is cut off.");
  loadPhones();
});
onClick($("#advise"), () => {
  openForm(adviceForm);
  showTopic();
});
adviceForm?.topic.addEventListener("change", showTopic);
onSubmit(adviceForm, async ({ topic, text }) => {
  await post(`${patientPath}/advice`, { topic, text: text ?? "" });
  loadAdvice();
});
if (code) offerCopy(code);

const load = () => Promise.all([loadPhones(), loadAdvice()]);
onCorrections(load);
on("ward", every(REFRESH_S, load));
on(
  "ward",
  every(JOINING_S, () => code?.root.open && loadPhones()),
);
