// The presence panel: its two rules, its rooms, and whose beacon is whose.

import { call, get, list, loader, post } from "../core/api.js";
import { $, fill, setData, setText, slots } from "../core/dom.js";
import { onClick, onSubmit, openForm, toast } from "../core/forms.js";
import { live, on } from "../core/live.js";
import { ago, every } from "../core/time.js";
import { bedName, count, joined } from "../core/words.js";
import { setOptions, table } from "../parts/table.js";
import { beaconState } from "./words.js";

const RULES = ["nearest_first", "on_premises_only"];
const CARRIERS = ["admin", "clinician", "viewer"];
const OWN_RADIO = "The gateway's Bluetooth";
const panel = slots($("#presence"));
const roomForm = $("#room-form");
const beaconForm = $("#beacon-form");
const removeForm = $("#presence-remove-form");
let chosen;
let removing;

const pairs = (names) => [...new Set(names)].filter(Boolean).map((name) => [name, name]);

function openRoom(room = { beds: [] }) {
  chosen = room;
  setOptions($("#room-wards"), pairs([...live.tiles.values()].map((tile) => tile.ward)));
  openForm(roomForm, { ...room, beds: room.beds.join(", ") });
}

async function openBeacon(beacon = {}) {
  const [users, contacts] = await Promise.all([list("/api/users"), list("/api/contacts")]);
  const options = (items) => items.map(({ id, name }) => [id, name]);
  const staff = users.filter((user) => CARRIERS.includes(user.role) && !user.disabled);
  const people = contacts.filter((contact) => !contact.rota);
  setOptions(beaconForm.user_id, [["", "Choose…"], ...options(staff)]);
  setOptions(beaconForm.contact_id, [["", "None"], ...options(people)]);
  chosen = beacon;
  openForm(beaconForm, beacon);
}

const wire = (kind, open, describe) => (view, current) => {
  onClick(view.edit, () => open(current()));
  onClick(view.remove, () => {
    removing = `/api/presence/${kind}/${current().id}`;
    fill(slots(removeForm), { subject: describe(current()) });
    openForm(removeForm);
  });
};

const showRooms = table(
  panel.rooms,
  "room-row",
  (view, { name, receiver, ward, beds, fault }) => {
    fill(view, {
      name,
      receiver: receiver ?? OWN_RADIO,
      serves: joined(ward, beds.map(bedName).join(", ")) || "No patients",
      state: fault ? "Offline" : "Online",
      fault,
    });
    setData(view.state, { tone: fault ? "bad" : "ok" });
  },
  wire("rooms", openRoom, (room) => room.name),
);

const showBeacons = table(
  panel.beacons,
  "beacon-row",
  (view, badge) => {
    const [state, tone] = beaconState(badge);
    const { user: name, beacon, contact, heard } = badge;
    fill(view, { name, beacon, state, contact: contact ?? "None", heard: heard && ago(heard) });
    setData(view.state, { tone });
  },
  wire("beacons", openBeacon, (badge) => `${badge.user}'s beacon`),
);

const showFound = table(
  panel.found,
  "found-row",
  (view, { beacon, receiver, level_db: level, heard }) =>
    fill(view, { beacon, where: `${receiver ?? OWN_RADIO}, ${level} dB`, heard: ago(heard) }),
  (view, current) => onClick(view.give, () => openBeacon({ beacon: current().beacon })),
);

function gist({ rooms, beacons }) {
  const offline = rooms.filter((room) => room.fault).length;
  if (!rooms.length) return "Not set up";
  const held = `${count(rooms.length, "room")}, ${count(beacons.length, "beacon")}`;
  return joined(held, offline && `${offline} offline`);
}

function show(presence) {
  setText(panel.gist, gist(presence));
  setText(panel.look, presence.looking ? "Listening…" : "Listen");
  for (const rule of RULES) panel[rule].checked = presence[rule];
  if (!roomForm.closest("dialog").open) setOptions($("#free-receivers"), pairs(presence.receivers));
  panel.found.hidden = !presence.looking;
  showFound(presence.found.map((each) => ({ ...each, id: each.beacon })));
  showRooms(presence.rooms);
  showBeacons(presence.beacons);
}

const load = loader(() => get("/api/presence"), show);

async function change(method, path, body) {
  try {
    await call(method, path, body);
    toast(method === "DELETE" ? "Removed." : "Saved.");
  } finally {
    await load();
  }
}

const save = (kind, body) =>
  chosen.id
    ? change("PUT", `/api/presence/${kind}/${chosen.id}`, body)
    : change("POST", `/api/presence/${kind}`, body);

for (const rule of RULES)
  onClick(panel[rule], () => change("PATCH", "/api/presence", { [rule]: panel[rule].checked }));
onClick(panel.addRoom, () => openRoom());
onClick(panel.addBeacon, () => openBeacon());
onClick(panel.look, () => post("/api/presence/look").then(load));
onSubmit(roomForm, (room) =>
  save("rooms", { ...room, beds: (room.beds ?? "").split(/[,;]/).filter((bed) => bed.trim()) }),
);
onSubmit(beaconForm, (beacon) => save("beacons", beacon));
onSubmit(removeForm, () => change("DELETE", removing));
on(
  "ward",
  every(1, () => panel.root.open && load()),
);
on("ward", every(10, load));
load();
