// Devices: adding, assigning and retiring them, and the messages that were set aside.

import { call, get, list, loader, post, Refusal } from "../core/api.js";
import { $, fill, slots, stamp } from "../core/dom.js";
import { changes, onClick, onSubmit, openForm, toast } from "../core/forms.js";
import { linkIsDown, live, on } from "../core/live.js";
import { every, secondOf, span, when } from "../core/time.js";
import { alphabetically, bedAndName } from "../core/words.js";
import { offerCopy } from "../parts/copy.js";
import { showDevice } from "../parts/device-state.js";
import { examples } from "../parts/examples.js";
import { openMessages } from "../parts/last-messages.js";
import "../parts/shell.js";
import { setOptions, table } from "../parts/table.js";

const SET_ASIDE_SHOWN = 50;
const forms = {
  add: $("#add-form"),
  edit: $("#edit-form"),
  token: $("#token-form"),
  retire: $("#retire-form"),
};
let names = new Map();
let chosen;

function clockText({ clock_offset_s: offset }) {
  return offset ? `Clock is ${span(Math.abs(offset))} ${offset > 0 ? "slow" : "fast"}` : "";
}

function openFor(form, device) {
  chosen = device;
  if (form.patient_id) {
    const patients = [...live.tiles.values()].map((tile) => [tile.id, bedAndName(tile)]);
    patients.sort((a, b) => alphabetically(a[1], b[1]));
    setOptions(form.patient_id, [["", "Nobody"], ...patients]);
  }
  if (device) fill(slots(form), { subject: device.name });
  openForm(form, device && { ...device, spo2_calibration: curveText(device.spo2_calibration) });
  if (form.shared) showSharing(form);
}

/** A shared device has no patient, and sends only when it is used. */
function showSharing(form) {
  for (const field of [form.patient_id, form.interval_s])
    field.closest("label").hidden = form.shared.value === "true";
}

const curveText = (curve) => curve && [curve.a, curve.b, curve.c].filter(Boolean).join(", ");

function curveOf(text) {
  const numbers = text
    .replaceAll("−", "-")
    .split(/[,;]\s+|[,;](?=-)|\s+/)
    .map(Number);
  if (![2, 3].includes(numbers.length) || numbers.some(Number.isNaN))
    throw new Refusal("Give the calibration as two or three numbers, as in 110, -25.");
  const [a, b, c = 0] = numbers;
  return { a, b, c };
}

function detailsOf({ shared, ...values }) {
  if (values.spo2_calibration) values.spo2_calibration = curveOf(values.spo2_calibration);
  if (shared === "true") return { ...values, shared: true, patient_id: null, interval_s: null };
  return shared ? { ...values, shared: false } : values;
}

const showDevices = table(
  $("#devices"),
  "device-row",
  (view, device) => {
    const patient = live.tiles.get(device.patient_id);
    showDevice(view, device);
    fill(view, {
      id: device.id,
      clock: clockText(device),
      unread: device.unread && `Not read: ${device.unread}`,
      patient: patient && bedAndName(patient),
      nobody: device.shared ? "shared between beds" : "nobody",
      interval: device.interval_s ? `every ${device.interval_s} s` : "when used",
    });
    view.patient.href = `/patients/${device.patient_id}`;
    view.patient.hidden = !patient;
    view.nobody.hidden = Boolean(patient);
    if (view.edit) view.edit.hidden = device.shared && !forms.edit.shared;
    if (view.messages) view.messages.hidden = Boolean(device.retired);
    if (view.actions) view.actions.hidden = Boolean(device.retired);
  },
  (view, current) => {
    for (const name of ["edit", "token", "retire"])
      onClick(view[name], () => openFor(forms[name], current()));
    onClick(view.messages, () => openMessages(current()));
  },
);

const setAside = $("#set-aside");
const showSetAside =
  setAside &&
  table(setAside, "set-aside-row", (view, message) => {
    const { time, device_id: id, topic, cause } = message;
    const payload = message.hex ?? message.payload;
    fill(view, { time: when(time, secondOf), device: names.get(id) ?? id, topic, cause, payload });
  });

const load = loader(
  () =>
    Promise.all([
      list("/api/devices"),
      setAside && !linkIsDown() && get("/api/set-aside", { limit: SET_ASIDE_SHOWN }),
    ]),
  ([devices, messages]) => {
    names = new Map(devices.map((device) => [device.id, device.name]));
    devices.sort(
      (a, b) => Boolean(a.retired) - Boolean(b.retired) || alphabetically(a.name, b.name),
    );
    showDevices(devices);
    if (messages) showSetAside(messages.items);
  },
);

function snippet({ title, text }) {
  const view = stamp("snippet", { title, text });
  offerCopy(view);
  return view.root;
}

/** Make a token with `request`, and show it. Whatever else can fail comes first: it is shown only once. */
async function reveal(request) {
  const { mqtt } = await get("/api/status");
  const device = { ...chosen, ...(await request()) };
  const ways = examples(device, mqtt);
  const view = fill(slots($("#connect")), { subject: device.name });
  view.keys.replaceChildren(
    snippet({ title: "Device id", text: device.id }),
    snippet({ title: "Token", text: device.token }),
  );
  view.examples.replaceChildren(...ways.map(snippet));
  view.trust.hidden = !ways.some((way) => way.secure);
  view.root.onclose = () => [view.keys, view.examples].forEach((part) => part.replaceChildren());
  view.root.showModal();
  load();
}

for (const form of [forms.add, forms.edit])
  form?.shared?.addEventListener("change", () => showSharing(form));
onClick($("#add"), () => openFor(forms.add));
onSubmit(forms.add, (values) => reveal(() => post("/api/devices", detailsOf(values))));
onSubmit(forms.token, () => reveal(() => post(`/api/devices/${chosen.id}/token`)));
onSubmit(forms.edit, async (values) => {
  await call("PATCH", `/api/devices/${chosen.id}`, changes(detailsOf(values), chosen));
  toast("Saved.");
  load();
});
onSubmit(forms.retire, async () => {
  await post(`/api/devices/${chosen.id}/retire`);
  toast(`Retired ${chosen.name}.`);
  load();
});
on("ward", every(2, load));
