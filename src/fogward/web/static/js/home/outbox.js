// Entries stay on the phone until the gateway has them. Each has its own id and time, so one that
// is sent late is charted when it was made, and one that is sent twice counts once.

import { Failure, call, changed, isJoined, link, now, overtake, refresh } from "./link.js";
import { facts, keep, recall } from "./memory.js";

/** After this long the page says that an entry has not got through, and goes on trying. */
const PATIENCE_MS = 3000;
const NEVER_ACCEPTED = [400, 413, 422];
const PREFIX = "entry/";

// One key each, so that two open pages cannot write over one another's.
const stored = () => Object.keys(localStorage).filter((key) => key.startsWith(PREFIX));
/** Those that a full phone could not store. */
const loose = new Map();
const sending = new Set();
const fresh = new Set();

function put(key, entry) {
  if (keep(key, entry) || !entry) loose.delete(key);
  else loose.set(key, entry);
}

/** What was entered for another patient is never sent as this one's. */
const isOurs = ({ site, phone, patient }) =>
  site === link.phone?.site_id && (phone === link.phone?.id || patient === link.phone?.patient_id);

const all = () =>
  [...stored().map(recall), ...loose.values()]
    .filter((entry) => entry && isOurs(entry))
    .sort((a, b) => a.body.time - b.body.time);

export const waiting = () => all().filter((entry) => !entry.refused);
export const refused = () => all().filter((entry) => entry.refused);
export const isTrying = (entry) => fresh.has(entry.key);
export const isLoose = (entry) => loose.has(entry.key);
export const isCall = ({ body }) =>
  body.help || body.symptoms?.some((name) => facts.symptoms[name]?.danger);

export function dismiss(entry) {
  put(entry.key, null);
  changed();
}

/** Return whether the gateway answered, with a yes or a no. */
async function deliver(entry) {
  if (sending.has(entry.key) || !isJoined()) return false;
  sending.add(entry.key);
  try {
    await call("POST", entry.path, entry.body);
    put(entry.key, null);
    // What the page knew is out of date, and an earlier call's answer is not this one's.
    const made = isCall(entry) ? { call: { time: entry.body.time } } : {};
    overtake({ ...link.today, state: null, ...made });
    document.dispatchEvent(new CustomEvent("delivered", { detail: entry }));
    refresh();
    return true;
  } catch (failure) {
    if (!(failure instanceof Failure)) throw failure;
    if (!NEVER_ACCEPTED.includes(failure.status)) return false;
    put(entry.key, { ...entry, refused: failure.message });
    return true;
  } finally {
    sending.delete(entry.key);
    fresh.delete(entry.key);
    changed();
  }
}

/** Send `body` to a path under the patient, now or when that can be done. `words` describe it. */
export function send(words, body, path = "home/entries") {
  const id = crypto.randomUUID();
  const { site_id: site, id: phone, patient_id: patient } = link.phone;
  const entry = {
    key: PREFIX + id,
    site,
    phone,
    patient,
    path,
    words,
    body: { id, time: now(), ...body },
  };
  put(entry.key, entry);
  fresh.add(entry.key);
  setTimeout(() => fresh.delete(entry.key) && changed(), PATIENCE_MS);
  changed();
  deliver(entry);
}

/** Calls for help wait behind nothing. The rest go in order. */
export async function flush() {
  waiting().filter(isCall).forEach(deliver);
  for (const entry of waiting()) if (!isCall(entry) && !(await deliver(entry))) return;
}
