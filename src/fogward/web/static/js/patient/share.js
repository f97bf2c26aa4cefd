// Sharing the case, or the ECG that is on the paper, for a second opinion.

import { $ } from "../core/dom.js";
import { onClick, toast } from "../core/forms.js";
import { iso, secondOf, when } from "../core/time.js";
import { onPaper } from "../ecg/strip.js";
import { share } from "../team/sharing.js";

const LONGEST_S = 60;
const CASE = "The vital signs, open alarms, findings and health record as they stand now. Not the notes.";

onClick($("#share-case"), () => share("case", {}, CASE));
onClick($("#share-strip"), () => {
  const strip = onPaper();
  if (!strip) return toast("Move the strip to some ECG first.", "warn");
  const [since, until] = [strip.since, Math.min(strip.until, strip.since + LONGEST_S)];
  const fields = { since: iso(since), until: iso(until), device_id: strip.deviceId };
  return share("ecg", fields, `The ECG of ${when(since, secondOf)} to ${secondOf(until)}.`);
});
