// The help button and what became of it, the answer to a fall, and entries that have yet to go.

import { $, $$, fill, setData, setText, slots, stamp, whenChanged } from "../core/dom.js";
import { Failure, call, isCaretaker, isLive, link, onChange, overtake, refresh } from "./link.js";
import { dismiss, isCall, isLoose, isTrying, refused, send, waiting } from "./outbox.js";
import { announce } from "./screens.js";
import { ago, capital } from "./words.js";

const card = slots($("#call"));
const fall = slots($("#fall"));

/** Return the tone, the title and the text for the newest call, if there is one. */
function callWords() {
  const unsent = waiting().filter(isCall).at(-1);
  if (unsent && isTrying(unsent)) return ["warn", "Calling…", "Please wait a moment."];
  if (unsent) {
    const text = `The clinic does not know that you called ${ago(unsent.body.time)}. Ring now.`;
    return ["bad", "Your call has NOT got through", `${text} This page keeps trying.`];
  }
  const made = link.today?.call;
  if (!made) return [];
  const called = `The call was made ${ago(made.time)}.`;
  if (made.answered) {
    const title = `${capital(made.answered_by ?? "someone")} has answered`;
    return ["ok", title, `${called} It was answered ${ago(made.answered)}.`];
  }
  if (!link.today.reached) {
    const text = `${called} It is recorded, but nobody has been told of it. Ring now.`;
    return ["bad", "Nobody has been reached yet", text];
  }
  const news = isLive() ? "Nobody has answered yet." : "With no connection, no answer can show.";
  return ["warn", "The call got through", `${news} ${called} If you cannot wait, ring.`];
}

function showCall() {
  const [tone, title, text] = callWords();
  card.root.hidden = !tone;
  setData(card.root, { tone });
  fill(card, { title, text });
}

function showRing() {
  const { name, number } = link.phone?.helpline ?? {};
  for (const ring of $$("[data-ring]")) {
    ring.hidden = !number;
    ring.href = `tel:${number?.replace(/[^+\d]/g, "")}`;
    setText(ring, `Ring ${name}\n${number?.replaceAll(" ", "\u00a0")}`);
  }
}

const buzzFor = whenChanged((time) => {
  fill(fall, { error: "" });
  if (!time) return;
  scrollTo(0, 0);
  if (navigator.userActivation?.hasBeenActive) navigator.vibrate?.([400, 200, 400]);
});

function showFall() {
  const time = isCaretaker() ? null : link.today?.fall;
  fall.root.hidden = !time;
  const told = link.today?.reached
    ? "The alarm has gone out."
    : "Nobody has been reached yet. If you need help, ring.";
  if (time) fill(fall, { text: `A fall was seen ${ago(time)}. ${told}` });
  buzzFor(time);
}

const showRefused = whenChanged((entries) => {
  const cardOf = (entry) => {
    const view = stamp("refusal", { text: `${entry.words}. ${entry.refused}` });
    view.seen.addEventListener("click", () => dismiss(entry));
    return view.root;
  };
  $("#refused").replaceChildren(...entries.map(cardOf));
});

function showWaiting() {
  const entries = waiting().filter((entry) => !isCall(entry));
  const lines = entries.slice(-3).map(({ words, body }) => `${words}, ${ago(body.time)}.`);
  if (entries.length > lines.length) lines.push(`And ${entries.length - lines.length} more.`);
  const kept = entries.some(isLoose)
    ? "The phone is full, so keep this page open."
    : "It is kept, and goes when this page is open with a connection.";
  const text = ["Not sent yet, so nobody has seen it:", ...lines, kept].join("\n");
  setText($("#waiting"), entries.length ? (entries.every(isTrying) ? "Sending…" : text) : "");
}

$("#help").addEventListener("click", () => {
  // A trembling finger presses more than once.
  if (!waiting().filter(isCall).some(isTrying)) send("Call for help", { help: true });
});

// Never kept for later: it could then cancel a fall that had not happened yet.
fall.allRight.addEventListener("click", async () => {
  try {
    await call("POST", "home/all-right");
    overtake({ ...link.today, state: null, fall: null });
    announce("The clinic has been told that you are all right.");
    refresh();
  } catch (failure) {
    if (!(failure instanceof Failure)) throw failure;
    fill(fall, { error: "That did not get through. Press again, or ring the clinic." });
  }
});

document.addEventListener("delivered", ({ detail: entry }) => {
  if (!isCall(entry)) announce(`Sent: ${entry.words}.`);
});

for (const draw of [showCall, showRing, showFall, showWaiting]) onChange(draw);
onChange(() => showRefused(refused()));
