// A device's last messages: as they came, as they were read, and why any was refused.

import { get, loader } from "../core/api.js";
import { $, fill, setData, slots, stamp } from "../core/dom.js";
import { onClick } from "../core/forms.js";
import { on } from "../core/live.js";
import { ago, every, secondOf, when } from "../core/time.js";
import { offerCopy } from "./copy.js";

const SHOWN_BYTES = 2048;
const dialog = $("#last-messages") && slots($("#last-messages"));
const cards = [];
let device;
let messages = null;
let held = false;

function outcome({ stored, duplicates, refused }) {
  if (refused) return stored || duplicates ? ["Partly refused", "warn"] : ["Refused", "bad"];
  if (stored) return ["Stored", "ok"];
  return [duplicates ? "A repeat" : "No reading", "plain"];
}

function objectLine({ time, values, refused }, several) {
  return stamp("read-as", {
    values: values.join(" · ") || "Nothing",
    time: time ? `timed ${when(time, secondOf)} by the device` : "",
    refused: several && refused ? `Refused: ${refused}` : "",
  }).root;
}

function showMessage(card, message) {
  const { size, objects, read_as: read } = message;
  const [word, tone] = outcome(message);
  const part = size > SHOWN_BYTES ? `the first ${SHOWN_BYTES.toLocaleString("en-GB")} of ` : "";
  fill(card, {
    kind: message.kind,
    outcome: word,
    arrived: `${when(message.arrived, secondOf)}, ${ago(message.arrived)}`,
    refused: message.refused && `Why: ${message.refused}`,
    title: `Sent: ${part}${size.toLocaleString("en-GB")} bytes${message.form === "hex" ? ", in hex" : ""}`,
    text: message.raw,
    readAs: objects > read.length ? `Read as (the first ${read.length} of ${objects})` : "Read as",
  });
  setData(card.outcome, { tone });
  card.readAs.hidden = card.objects.hidden = !read.length;
  if (card.shown !== message.arrived + message.kind)
    card.objects.replaceChildren(...read.map((each) => objectLine(each, objects > 1)));
  card.shown = message.arrived + message.kind;
}

function show() {
  // By kind, so that two streams do not change places at every message.
  const shown = [...(messages ?? [])].sort(
    (a, b) => Boolean(b.refused) - Boolean(a.refused) || a.kind.localeCompare(b.kind),
  );
  while (cards.length > shown.length) cards.pop().root.remove();
  while (cards.length < shown.length) {
    cards.push(stamp("last-message"));
    offerCopy(cards.at(-1));
    dialog.messages.append(cards.at(-1).root);
  }
  shown.forEach((message, index) => showMessage(cards[index], message));
  dialog.nothing.hidden = messages?.length !== 0;
}

const load = loader(
  () => get(`/api/devices/${device.id}/messages`).catch((error) => ({ error: error.message })),
  ({ items, error }) => {
    fill(dialog, { error });
    if (items && !held) messages = items;
    show();
  },
);

function hold(still) {
  held = still;
  fill(dialog, { hold: still ? "Follow again" : "Hold still" });
}

export function openMessages(chosen) {
  [device, messages] = [chosen, null];
  fill(dialog, { subject: device.name, error: "" });
  hold(false);
  show();
  dialog.root.showModal();
  return load();
}

if (dialog) {
  onClick(dialog.hold, () => hold(!held));
  on(
    "ward down",
    every(1, () => dialog.root.open && load()),
  );
}
