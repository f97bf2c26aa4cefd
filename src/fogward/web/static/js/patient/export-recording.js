// Saves a waveform as EDF or WFDB. The browser streams the file, so its size does not matter.

import { Refusal, list } from "../core/api.js";
import { $ } from "../core/dom.js";
import { onClick, onSubmit, openForm, toast } from "../core/forms.js";
import { DAY, MINUTE, fromField, iso, span, toField, unix } from "../core/time.js";
import { joined } from "../core/words.js";
import { setOptions } from "../parts/table.js";
import { patientPath } from "./record.js";

const form = $("#export-recording");
const path = `${patientPath}/recordings`;
let recordings = [];

/** Offer the chosen recording's last day. */
function offerPeriod() {
  const { since, until } = recordings.find(({ id }) => id === form.recording.value);
  form.since.value = toField(Math.max(unix(since), unix(until) - DAY + MINUTE));
  form.until.value = toField(unix(until) + MINUTE);
}

onClick($("#choose-recording"), async () => {
  recordings = await list(path);
  if (!recordings.length) return toast("No waveform is stored for this patient.", "warn");
  const options = recordings.map(({ id, name, source }) => [id, joined(name, source)]);
  setOptions(form.recording, options);
  openForm(form, { recording: recordings[0].id });
  offerPeriod();
});
form.recording.addEventListener("change", offerPeriod);

onSubmit(form, async ({ recording, format }) => {
  const period = { since: iso(fromField(form.since.value)), until: iso(fromField(form.until.value)) };
  // A download that is refused says nothing of why, so the period is tried first.
  const found = (await list(path, period)).find(({ id }) => id === recording);
  if (!found) throw new Refusal("Nothing of this recording is stored for that period.");
  if (unix(found.until) - unix(found.since) > found.longest_s)
    throw new Refusal(`One file holds ${span(found.longest_s)} at most. Choose a shorter period.`);
  const href = `${path}/${recording}/${format}?${new URLSearchParams(period)}`;
  Object.assign(document.createElement("a"), { href, download: "" }).click();
});
