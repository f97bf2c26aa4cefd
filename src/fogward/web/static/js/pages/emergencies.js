// Each use of emergency access, for an admin to review.

import { get, loader, post } from "../core/api.js";
import { $, fill, setData, slots } from "../core/dom.js";
import { onClick, onSubmit, openForm } from "../core/forms.js";
import { on } from "../core/live.js";
import { every, minuteOf, when } from "../core/time.js";
import { joined } from "../core/words.js";
import "../parts/shell.js";
import { table } from "../parts/table.js";

const which = $("#which");

/** Return a function that opens the form by which a use is ended, or reviewed. */
function form(verb) {
  const element = $(`#${verb}-form`);
  let id;
  onSubmit(element, (values) => post(`/api/emergencies/${id}/${verb}`, values).then(load));
  return (use) => {
    id = use.id;
    fill(slots(element), { subject: joined(use.user, use.patient) });
    openForm(element);
  };
}

const [end, review] = ["end", "review"].map(form);

const show = table(
  $("#uses"),
  "use-row",
  (view, use) => {
    const { lasts, reviewed } = use;
    fill(view, {
      user: use.user,
      period: `${when(use.since)} to ${minuteOf(use.ended?.time ?? use.until)}`,
      patient: use.patient ?? "No longer on record",
      reason: use.reason,
      state: lasts ? "In force" : reviewed ? "Reviewed" : "Ended",
      verdict: reviewed && joined(reviewed.by, when(reviewed.time), reviewed.reason),
    });
    setData(view.state, { tone: lasts ? "warn" : reviewed ? "ok" : "quiet" });
    const query = new URLSearchParams({ patient_id: use.patient_id, actor: use.user_id });
    view.deeds.href = `/audit?${query}`;
    view.end.hidden = !lasts;
    view.review.hidden = lasts || Boolean(reviewed);
  },
  (view, use) => {
    onClick(view.end, () => end(use()));
    onClick(view.review, () => review(use()));
  },
);

const load = loader(
  () => get("/api/emergencies", { reviewed: which.reviewed.value }),
  ({ items, next }) => {
    show(items);
    $("#more").hidden = !next;
  },
);

on("ward", every(5, load));
which.addEventListener("input", load);
