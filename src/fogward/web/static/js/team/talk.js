// One conversation: its messages as they come, and the box in which to write.

import { get, loader, post } from "../core/api.js";
import { $, fill, setData, slots, stamp } from "../core/dom.js";
import { onClick, onSubmit } from "../core/forms.js";
import { live } from "../core/live.js";
import { when } from "../core/time.js";
import { sentence } from "../core/words.js";
import { askToWithdraw, followRemoval, forgetShare, openShare } from "./opening.js";
import { takePulse } from "./pulse.js";
import { KINDS, newKey, siteOf, stateText } from "./words.js";

const PAGE = 50;
const view = slots($("#talk"));
const box = view.form.elements.text;
const rows = new Map();
const drafts = new Map();
let colleague = null;
let limit = PAGE;
let key = newKey();
/** Newest first. */
let messages = [];
/** The share that the next message is about, and one that it has been said not to be. */
let [question, dismissed] = [null, null];

const path = () => `/api/team/conversations/${colleague.id}`;
const shareText = ({ share, time }) => `${share === "ecg" ? KINDS.ecg : KINDS[share].toLowerCase()} of ${when(time)}`;

function rowOf(message) {
  if (!rows.has(message.id)) {
    const row = stamp("message");
    onClick(row.open, () => openShare(row.message, colleague));
    onClick(row.withdraw, () => askToWithdraw(row.message));
    rows.set(message.id, row);
  }
  const row = Object.assign(rows.get(message.id), { message });
  const { mine, share, removal, state, answers } = message;
  const asked = messages.find(({ id }) => id === answers);
  setData(row.root, { mine, share, state, removed: Boolean(removal) });
  fill(row, {
    about: answers && `About the ${asked ? shareText(asked) : "earlier share"}`,
    kind: KINDS[share],
    text: removal ? sentence(removal) : message.text,
    time: when(message.time),
    state: stateText(message),
  });
  row.actions.hidden = !share || Boolean(removal);
  row.withdraw.hidden = !mine;
  followRemoval(message);
  return row.root;
}

/** What follows a share is taken to be about it, so that an erasure of the patient finds it. */
function showQuestion() {
  const [last = {}] = messages;
  question = messages.find(({ id }) => id === (last.answers ?? (last.share && last.id)));
  if (question?.removal || question?.id === dismissed) question = null;
  view.answering.hidden = !question;
  fill(view, { question: question && `About the ${shareText(question)}.` });
}

function show(page) {
  const { scroller } = view;
  const fromEnd = scroller.scrollHeight - scroller.scrollTop;
  // What is new is marked as read, so it must come into view.
  const [news, first] = [page.items[0]?.id !== messages[0]?.id, view.messages.firstChild];
  messages = page.items;
  const shown = messages.toReversed().map(rowOf);
  for (const row of [...view.messages.children]) if (!shown.includes(row)) row.remove();
  shown.forEach((row, place) => {
    const there = view.messages.children[place] ?? null;
    if (there !== row) view.messages.insertBefore(row, there);
  });
  view.earlier.hidden = !page.next;
  showQuestion();
  if (news) scroller.scrollTop = scroller.scrollHeight;
  else if (first !== view.messages.firstChild) scroller.scrollTop = scroller.scrollHeight - fromEnd;
  return markRead();
}

/** Only what is on a screen that someone can see. */
async function markRead() {
  const unread = messages.find(({ mine, state, removal }) => !mine && !removal && state !== "read");
  if (!unread || document.hidden || live.locked) return;
  await post(`${path()}/read`, { through: unread.id });
  takePulse();
}

export const loadTalk = loader(() => (colleague ? get(path(), { limit }) : { items: [] }), show);

/** Show the conversation with someone, or with null none. `linked` is whether the hub is reached. */
export function talkTo(next, linked) {
  const changed = next?.id !== colleague?.id;
  if (changed) {
    drafts.set(colleague?.id, box.value);
    box.value = drafts.get(next?.id) ?? "";
    [limit, key, messages, question] = [PAGE, newKey(), [], null];
    rows.clear();
    view.messages.replaceChildren();
    $(".form-error", view.form).textContent = "";
    forgetShare();
  }
  colleague = next;
  setData($("#team"), { talking: Boolean(next) });
  const gone = next?.listed === false && "They are no longer in the directory.";
  const cut = next?.site && linked === false && "No link to the hub. Messages wait here, and go when it is back.";
  fill(view, { name: next?.name, site: next && siteOf(next), trouble: gone || cut || "" });
  view.trouble.hidden = !gone && !cut;
  view.form.hidden = Boolean(gone);
  return changed;
}

/** Leave nothing of one user's for the next at this screen. */
export function forgetTalk() {
  talkTo(null);
  drafts.clear();
  box.value = "";
  return loadTalk();
}

onSubmit(view.form, async ({ text }) => {
  const typed = box.value;
  await post(path(), { text: text ?? "", answers: question?.id, key });
  key = newKey();
  if (box.value.startsWith(typed)) box.value = box.value.slice(typed.length);
  takePulse();
});
box.addEventListener("input", () => (key = newKey()));
box.addEventListener("keydown", (event) => {
  const sends = event.key === "Enter" && !event.shiftKey && !event.isComposing;
  if (!sends || !matchMedia("(pointer: fine)").matches) return;
  event.preventDefault();
  view.form.requestSubmit();
});
onClick(view.apart, () => {
  dismissed = question.id;
  showQuestion();
});
onClick(view.earlier, () => {
  limit += 4 * PAGE;
  return loadTalk();
});
document.addEventListener("visibilitychange", markRead);
