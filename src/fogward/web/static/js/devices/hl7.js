// The HL7 listener: turning it on, and the senders that it allows.

import { call, get, loader, post } from "../core/api.js";
import { $, fill, setData, slots } from "../core/dom.js";
import { onClick, onSubmit, openForm } from "../core/forms.js";
import { linkIsDown, on } from "../core/live.js";
import { ago, every } from "../core/time.js";
import { bedName, count, joined } from "../core/words.js";
import { table } from "../parts/table.js";

const panel = slots($("#hl7"));
const forms = {
  sender: $("#hl7-sender-form"),
  listen: $("#hl7-listen-form"),
  off: $("#hl7-off-form"),
};
let state, chosen;

async function save(settings) {
  await call("PATCH", "/api/hl7", settings);
  await load();
}

function openSender(sender = {}) {
  chosen = sender;
  slots(forms.sender).reset.hidden = !sender.name;
  openForm(forms.sender, sender);
}

function stateOf({ address, refused }) {
  if (refused) return [`Turned away ${ago(refused)}`, "warn"];
  if (linkIsDown()) return ["Not live", "warn"];
  const connections = state.connected[address];
  return connections ? [count(connections, "connection"), "ok"] : ["Not connected", "plain"];
}

const showSenders = table(
  panel.senders,
  "hl7-sender-row",
  (view, sender) => {
    const { name, address, interval_s: seconds } = sender;
    const [text, tone] = stateOf(sender);
    fill(view, {
      name: name ?? "Not allowed",
      address,
      state: text,
      interval: !name ? "unknown" : seconds ? `every ${seconds} s` : "when used",
      edit: name ? "Edit" : "Allow",
    });
    setData(view.state, { tone });
  },
  (view, current) => onClick(view.edit, () => openSender(current())),
);

const showBeds = table(
  panel.beds,
  "hl7-bed-row",
  (view, { outlet: { address, place }, bed, ignored }) =>
    fill(view, {
      place: joined(place.ward, place.room, bedName(place.bed)),
      address,
      meaning: ignored ? "Ignored" : joined(bed[0], bedName(bed[1])),
    }),
  (view, current) =>
    onClick(view.forget, () => post(`/api/hl7/beds/${current().id}/forget`).then(load)),
);

const load = loader(
  () => get("/api/hl7"),
  (newest) => {
    state = newest;
    const connections = Object.values(state.connected).reduce((sum, each) => sum + each, 0);
    const working = `Port ${state.port}, ${count(connections, "connection")}`;
    fill(panel, {
      gist: !state.on ? "Off" : state.listening ? working : "Not listening",
      fault: state.fault,
      toggle: state.on ? "Turn off" : "Turn on",
    });
    panel.fault.hidden = !state.fault;
    panel.beds.hidden = !state.beds.length;
    const refused = Object.entries(state.turned_away).map(([address, refused]) => ({
      address,
      refused,
    }));
    showSenders([...state.senders, ...refused].map((each) => ({ ...each, id: each.address })));
    showBeds(state.beds);
  },
);

onClick(panel.toggle, () => (state?.on ? openForm(forms.off) : save({ on: true })));
onClick(panel.listen, () => openForm(forms.listen, state));
onClick(panel.add, () => openSender());
onSubmit(forms.off, () => save({ on: false }));
onSubmit(forms.listen, save);
onSubmit(forms.sender, async (sender, button) => {
  const { senders } = await get("/api/hl7");
  const others = senders.filter((each) => each.address !== chosen.address);
  await save({ senders: button?.value === "reset" ? others : [...others, sender] });
});
on("ward", every(2, load));
