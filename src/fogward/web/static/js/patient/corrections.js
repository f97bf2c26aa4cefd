// Devices' periods on this chart, and every move to it, from it and into error.

import { get, list, loader } from "../core/api.js";
import { $, fill, setData, slots } from "../core/dom.js";
import { unix, when } from "../core/time.js";
import { count } from "../core/words.js";
import { MOVE, RESTORE, WITHDRAW, amount, offers } from "./correct.js";
import { byline, entry, whileOpen } from "./entries.js";
import { onCorrections, patientId, patientPath } from "./record.js";
import { readingText } from "./values.js";

const IN_ERROR = `error/${patientId}`;
const fold = slots($("#charted"));
const [periods, moves] = [$("#periods"), $("#corrections")].map(slots);
let fixes = [];

const periodText = ({ since, until }) => `${when(since)} to ${until ? when(until) : "now"}`;
const periodOf = (fix) => ({ ...fix, readings: null, until: fix.until ?? fix.time });

/** Say whether a correction made since `time` took the whole of a period off a chart. */
function hasLeft(period, chart, time = 0) {
  const covers = ({ since, until, device_id: device }) =>
    (!device || device === period.device_id) &&
    unix(since ?? 0) <= unix(period.since) &&
    unix(until) >= unix(period.until ?? Infinity);
  return fixes
    .filter((fix) => fix.origin === chart && !fix.reading_ids && unix(fix.time) > unix(time))
    .map(periodOf)
    .some(covers);
}

function periodEntry(period) {
  const chosen = { ...period, title: `Everything from ${period.device}`, sending: !period.until };
  const texts = { about: periodText(period), text: period.device };
  return entry(texts, offers([MOVE, WITHDRAW], chosen)).root;
}

function direction({ origin, target, merge }, names) {
  if (merge) return `Merged in from ${names.get(origin)}`;
  if (target === IN_ERROR) return "Marked in error";
  if (target !== patientId) return `Moved to ${names.get(target)}`;
  return origin === IN_ERROR ? "Brought back" : `Moved here from ${names.get(origin)}`;
}

function content(fix, names) {
  if (fix.merge) return amount(fix);
  if (fix.reading_ids) {
    const values = fix.examples.map(readingText);
    return `${fix.readings > values.length ? amount(fix) : values.join(", ")}, taken at ${when(fix.since)}`;
  }
  const source = fix.device_id ? ` from ${names.get(fix.device_id)}` : "";
  return `${amount(fix)}${source}, ${periodText(periodOf(fix))}`;
}

/** Sets are corrected where they are listed. A period that was moved has no other entry. */
function modesFor(fix) {
  if (fix.reading_ids || fix.merge || hasLeft(periodOf(fix), fix.target, fix.time)) return [];
  return { [patientId]: [MOVE, WITHDRAW], [IN_ERROR]: [RESTORE] }[fix.target] ?? [];
}

function fixEntry(fix, names) {
  const [modes, what] = [modesFor(fix), content(fix, names)];
  const view = entry(
    { about: byline(fix.time, fix.by), text: what, why: `${direction(fix, names)}: ${fix.reason}` },
    offers(modes, { ...periodOf(fix), title: what }),
  );
  setData(view.text, { inError: modes.includes(RESTORE) });
  return view.root;
}

/** What stands for the chart of a patient who is beyond a limited user's wards. */
const ELSEWHERE = "elsewhere";

async function nameAt(path) {
  try {
    return (await get(path)).name;
  } catch (refusal) {
    if (refusal.status === 403) return "a device now on another ward";
    throw refusal;
  }
}

/** Return the name of each patient and device that the corrections mention, by chart or id. */
async function namesIn(corrections) {
  const paths = new Map();
  for (const { origin, target, device_id: device } of corrections) {
    for (const chart of [origin, target])
      paths.set(chart, `/api/patients/${chart.replace("error/", "")}`);
    if (device) paths.set(device, `/api/devices/${device}`);
  }
  paths.delete(ELSEWHERE);
  const named = await Promise.all([...paths].map(async ([id, at]) => [id, await nameAt(at)]));
  return new Map([[ELSEWHERE, "a patient on another ward"], ...named]);
}

export const loadPeriods = whileOpen(
  fold.root,
  loader(
    async () => [await list(`${patientPath}/periods`), fixes, await namesIn(fixes)],
    ([had, made, names]) => {
      periods.entries.replaceChildren(
        ...had.filter((period) => !hasLeft(period, patientId)).map(periodEntry),
      );
      moves.entries.replaceChildren(...made.map((fix) => fixEntry(fix, names)));
      moves.root.hidden = !made.length;
    },
  ),
);

onCorrections((newest) => {
  fixes = newest;
  fill(fold, { gist: fixes.length ? count(fixes.length, "correction") : "" });
  return loadPeriods();
});

const everything = { title: "Everything charted in a period, from any source" };
const anyPeriod = entry(
  { about: "Any period", text: "Every source, imports included" },
  offers([MOVE, WITHDRAW], everything),
);
if (anyPeriod.actions.children.length) periods.any.append(anyPeriod.root);
