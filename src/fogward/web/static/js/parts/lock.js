// The lock screen. The page is taken out of the document, and put back as it was left.
//
// Nothing loads again, since that would stop the sound until the next tap.

import { $, $$, fill, parked, setData, stamp } from "../core/dom.js";
import { live, on } from "../core/live.js";
import { SteadyList } from "../core/steady-list.js";
import { ago } from "../core/time.js";
import { MARKS, alarmTitle, joined } from "../core/words.js";
import { isSounding, quietText } from "./alarm-state.js";
import { causesOf, isCovered, whoseCause } from "./causes.js";

const FRAME = "header.top, #copy, #banner-place, #sound-off, #toast, noscript";
let locked = null;

function card() {
  const view = stamp("locked-alarm");
  function update(cause) {
    const { lead, others } = cause;
    const [title, ...also] = new Set([lead, ...others].map(alarmTitle));
    setData(view.root, { priority: lead.priority, sounding: isSounding(lead) });
    fill(view, {
      lockedMark: MARKS[lead.priority],
      lockedTitle: title,
      lockedPriority: `${lead.priority} priority`,
      lockedAge: ago(lead.started),
      lockedPlace: whoseCause(cause),
      lockedState: joined(also.length && `With ${also.join(", ")}`, quietText(lead)),
    });
  }
  return { root: view.root, update };
}

/** Cover the page, and return the lock's slots. */
export function cover() {
  const dialogs = $$("dialog:modal");
  // A dialog on top holds the banner and the toast, which must stay.
  $("#banner-place").append($("#banner"));
  document.body.append($("#toast"));
  $("#toast").replaceChildren();
  const page = [...document.body.children].filter((element) => !element.matches(FRAME));
  const scrolled = scrollY;
  const marks = page.map((element) => {
    const mark = new Comment();
    element.replaceWith(mark);
    parked.append(element);
    return mark;
  });
  const view = stamp("lock-screen");
  $("#banner-place").after(view.root);
  setData(document.body, { locked: true });
  const cards = new SteadyList(view.lockedAlarms, card);
  locked = { view, page, marks, dialogs, scrolled, cards };
  return view;
}

export function uncover() {
  const { view, page, marks, dialogs, scrolled } = locked;
  locked = null;
  view.root.remove();
  setData(document.body, { locked: false });
  marks.forEach((mark, i) => mark.replaceWith(page[i]));
  for (const dialog of dialogs.filter((each) => each.open)) {
    dialog.removeAttribute("open");
    dialog.showModal();
  }
  scrollTo(0, scrolled);
}

export function showLockedAlarms() {
  locked?.cards.show(live.link === "live" ? causesOf(live.alarms).filter(isCovered) : []);
}

on("locked", showLockedAlarms);
