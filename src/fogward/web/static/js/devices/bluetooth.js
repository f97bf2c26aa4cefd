// The Bluetooth panel: scanning, pairing, and how each paired device is doing.

import { call, get, loader, post } from "../core/api.js";
import { $, fill, setData, setText, slots } from "../core/dom.js";
import { onClick, onSubmit, openForm, toast } from "../core/forms.js";
import { live, on } from "../core/live.js";
import { ago, every } from "../core/time.js";
import { alphabetically, bedAndName } from "../core/words.js";
import { setOptions, table } from "../parts/table.js";

const SCAN_S = 60;
const LINKS = {
  connected: ["Connected", "ok"],
  connecting: ["Connecting", null],
  waiting: ["Asleep or away", null],
};
const panel = slots($("#bluetooth"));
const pairForm = $("#pair-form");
const userForm = $("#cuff-user-form");
let chosen;
let scanned = false;

const strength = (rssi) => (rssi > -65 ? "strong" : rssi > -80 ? "fair" : "weak");

function linkOf({ state, fault, problem }) {
  if (state === "connected") return LINKS.connected;
  if (fault || problem) return [fault ? "Failed" : "Not connected", "warn"];
  return LINKS[state];
}

const showPaired = table(
  panel.paired,
  "paired-row",
  (view, device) => {
    const { name, address, fault, last, user } = device;
    const [state, tone] = linkOf(device);
    fill(view, {
      name,
      address,
      state,
      fault,
      last: last ? `${last.refused ? "Set aside: " : ""}${last.text}` : "nothing since start-up",
      age: last && ago(last.arrived),
      user: user === null ? "Choose user" : `User ${user}`,
    });
    setData(view.state, { tone });
    view.user.hidden = user === null && !device.has_users;
  },
  (view, current) =>
    onClick(view.user, () => {
      chosen = current();
      fill(slots(userForm), { subject: chosen.name });
      openForm(userForm, chosen);
    }),
);

const showNearby = table(
  panel.nearby,
  "nearby-row",
  (view, { name, address, kinds, rssi, heard }) =>
    fill(view, {
      name: name ?? "No name",
      address,
      kinds: kinds.join(", "),
      signal: `${strength(rssi)}, ${rssi} dBm`,
      heard: ago(heard),
    }),
  (view, current) => onClick(view.pair, () => offerPairing(current())),
);

function offerPairing(device) {
  chosen = device;
  const patients = [...live.tiles.values()].map((tile) => [tile.id, bedAndName(tile)]);
  patients.sort((a, b) => alphabetically(a[1], b[1]));
  setOptions(pairForm.patient_id, [["", "Nobody"], ...patients]);
  fill(slots(pairForm), { subject: `${device.kinds.join(", ")} · ${device.address}` });
  const worn = device.kinds.some((kind) => ["heart rate", "pulse oximeter"].includes(kind));
  openForm(pairForm, { name: device.name, use: worn ? "continuous" : "spot" });
  showUse();
}

function showUse() {
  const shared = pairForm.use.value === "shared";
  pairForm.patient_id.closest("label").hidden = shared;
  pairForm.user.closest("label").hidden = shared || !chosen.kinds.includes("blood pressure");
}

function gist(installed, problem, paired) {
  if (problem) return installed ? "Not working" : "Not installed";
  const failed = paired.filter((device) => device.fault).length;
  const connected = paired.filter((device) => device.state === "connected").length;
  if (!paired.length) return "Nothing paired";
  return `${paired.length} paired, ${failed ? `${failed} failed` : `${connected} connected`}`;
}

function show({ installed, problem, scanning, nearby, paired }) {
  scanned ||= scanning;
  setText(panel.problem, problem);
  setText(panel.gist, gist(installed, problem, paired));
  setText(panel.scan, scanning && !problem ? "Scanning…" : "Scan");
  panel.problem.hidden = !problem;
  panel.scan.hidden = !installed;
  panel.nearby.hidden = !scanned || Boolean(problem);
  panel.paired.hidden = !paired.length;
  setText(
    $(".empty", panel.nearby),
    scanning
      ? "Listening. Switch the device on, or hold its pairing button."
      : "No new device was heard. One that is connected to a phone cannot be: close the phone's app.",
  );
  showPaired(paired.map((device) => ({ ...device, id: device.device_id, problem })));
  showNearby(nearby.map((device) => ({ ...device, id: device.address })));
}

const load = loader(() => get("/api/bluetooth"), show);

pairForm.use.addEventListener("change", showUse);
onClick(panel.scan, async () => show(await post("/api/bluetooth/scan", { seconds: SCAN_S })));
onSubmit(pairForm, async ({ name, use, patient_id, user }) => {
  const whose = use === "shared" ? { shared: true } : { patient_id, user };
  const continuous = use === "continuous";
  await post("/api/bluetooth/devices", { address: chosen.address, name, continuous, ...whose });
  toast(`Added ${name}. Keep it awake until it has connected.`);
  load();
});
onSubmit(userForm, async (values) => {
  await call("PATCH", `/api/bluetooth/devices/${chosen.device_id}`, values);
  toast("Saved.");
  load();
});
on(
  "ward",
  every(1, () => panel.root.open && load()),
);
on("ward", every(10, load));
load();
