// All that presence holds about oneself.

import { get, loader } from "../core/api.js";
import { $, fill, slots } from "../core/dom.js";
import { on } from "../core/live.js";
import { ago, every, span, when } from "../core/time.js";
import { joined } from "../core/words.js";
import { beaconState } from "./words.js";

const panel = slots($("#own-presence"));
let own;

function show() {
  panel.root.hidden = !own?.beacon;
  if (panel.root.hidden) return;
  const { beacon, since, levels_db: levels, samples_db: samples } = own;
  fill(panel, {
    now: joined(beaconState(beacon)[0], since && `since ${when(since)}`),
    heard: beacon.heard ? ago(beacon.heard) : "Nothing is held",
    levels: levels.map(([room, db]) => `${room} ${db} dB`).join(", ") || "None",
    samples: samples.length
      ? `${samples.join(", ")} dB. These recent levels tell if the beacon has been put down.`
      : "None",
    beacon: beacon.beacon,
    contact: beacon.contact ?? "None",
    kept: span(own.kept_s),
  });
  panel.nearest.hidden = !own.nearest_first || !beacon.contact;
  panel.gate.hidden = !own.on_premises_only;
}

const load = loader(
  () => get("/api/account/presence"),
  (newest) => show((own = newest)),
);

on("ward", every(3, load));
on("ward down", show);
load();
