// Changing the limit behind an alarm, from its card.

import { Refusal, call, get } from "../core/api.js";
import { $, fill, slots } from "../core/dom.js";
import { changes, onSubmit, openForm, toast } from "../core/forms.js";
import { label, measureNamed, sentence } from "../core/words.js";
import { whose } from "./alarm-state.js";

const AS_LIMITS = { bradycardia: "heart_rate_low", tachycardia: "heart_rate_high" };
const form = $("#alarm-limit-form");
let chosen;

/** Return the measure and side of the limit that raised an alarm, if a number sets that limit. */
export function limitBehind({ kind, patient_id: patientId }) {
  const [, measure, side] = (AS_LIMITS[kind] ?? kind).match(/^(.+)_(low|high)$/) ?? [];
  return patientId && measureNamed(measure)?.choices.length === 0 ? { measure, side } : null;
}

export async function openLimit(alarm) {
  const { measure, side } = limitBehind(alarm);
  const path = `/api/patients/${alarm.patient_id}/limits`;
  const limit = (await get(path))[measure];
  chosen = { alarm, measure, limit, path: `${path}/${measure}` };
  const view = fill(slots(form), {
    subject: whose(alarm),
    why: alarm.reason,
    measure: `${sentence(side)} limits for ${label(measure)}, in ${limit.unit}`,
  });
  for (const each of ["low", "high"]) view[each].hidden = each !== side;
  openForm(form, limit);
  form.elements[side].select();
}

onSubmit(form, async ({ reason, ...sides }) => {
  const { alarm, measure, limit, path } = chosen;
  const changed = changes(sides, limit);
  if (!Object.keys(changed).length) throw new Refusal("Change a limit, or cancel.");
  await call("PUT", path, { ...changed, unit: limit.unit, reason, alarm_id: alarm.id });
  toast(`Saved the limits for ${label(measure)}.`);
});
