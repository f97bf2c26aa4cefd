// HL7 beds that match no patient, and settling them.

import { list, loader, post } from "../core/api.js";
import { $, fill, slots } from "../core/dom.js";
import { onClick, onSubmit, openForm, toast } from "../core/forms.js";
import { live, on } from "../core/live.js";
import { ago, every, fromField, iso, toField, when } from "../core/time.js";
import { alphabetically, bedAndName, joined, sentence } from "../core/words.js";
import { setOptions, table } from "../parts/table.js";

const panel = $("#hl7-held");
const forms = { settle: $("#hl7-settle-form"), ignore: $("#hl7-ignore-form") };
let chosen;

const placeText = (feed) => sentence(feed.place || "no bed given");
const claimText = ({ claim: { name, numbers, born } }) =>
  joined(name, numbers.length && `no. ${numbers.join(", ")}`, born && `born ${born}`) || "nobody";

function openFor(form, feed) {
  chosen = feed;
  const view = fill(slots(form), { subject: joined(placeText(feed), feed.outlet.address) });
  if (form === forms.settle) {
    const patients = [...live.tiles.values()].map((tile) => [tile.id, bedAndName(tile)]);
    patients.sort((a, b) => alphabetically(a[1], b[1]));
    setOptions(form.patient_id, [["", "Choose…"], ...patients]);
    fill(view, { claim: `The monitor names ${claimText(feed)}.` });
  }
  openForm(form, { since: toField(feed.waiting_since) });
}

const show = table(
  panel,
  "hl7-held-row",
  (view, feed) =>
    fill(view, {
      place: placeText(feed),
      sender: feed.outlet.address,
      claim: claimText(feed),
      hold: feed.hold,
      since: when(feed.waiting_since),
      heard: feed.heard && `last sent ${ago(feed.heard)}`,
    }),
  (view, current) => {
    for (const name in forms) onClick(view[name], () => openFor(forms[name], current()));
  },
);

const load = loader(
  () => list("/api/hl7/feeds"),
  (feeds) => {
    const held = feeds.filter((feed) => feed.hold && feed.waiting_since && !feed.ignored);
    panel.hidden = !held.length;
    show(held.sort((a, b) => alphabetically(a.place, b.place)));
  },
);

onSubmit(forms.settle, async ({ patient_id, since, remember_bed }) => {
  // The field drops the seconds, which could reach back into the last patient's time.
  const edited = since !== toField(chosen.waiting_since);
  await post(`/api/hl7/feeds/${chosen.id}/settle`, {
    patient_id,
    since: edited ? iso(fromField(since)) : chosen.waiting_since,
    remember_bed: remember_bed === "true",
  });
  toast("Its readings are on the chart.");
  load();
});
onSubmit(forms.ignore, async () => {
  await post(`/api/hl7/feeds/${chosen.id}/ignore`);
  load();
});
on("ward", every(2, load));
