// The phone's one tie to the gateway: who it is, the newest state, and the gateway's clock.
// All three are kept on the phone, so the page has something true to show with no connection.

import { keep, recall } from "./memory.js";

const TIMEOUT_MS = 20_000;
const POLL_MS = 5000;
/** A state older than this no longer says how anyone is. */
const LIVE_MS = 30_000;
const CUT_OFF = 401;
const NOT_THIS_PATIENT = 403;

/** `phone` outlasts being `cutOff`, since it says whom to ring. */
export const link = { phone: null, today: null, cutOff: false, offset: 0, ...recall("link") };

const listeners = [];
let heard = null;
let tried = false;
let asked = 0;
let shown = 0;
let known = 0;

/** Call `draw` now, after every change, and as time passes. */
export function onChange(draw) {
  listeners.push(draw);
  draw();
}
export const changed = () => listeners.forEach((draw) => draw());

export const now = () => Date.now() / 1000 + link.offset;
export const isJoined = () => Boolean(link.phone) && !link.cutOff;
export const isCaretaker = () => link.phone?.role === "caretaker";
export const isLive = () => heard !== null && Math.abs(Date.now() - heard) < LIVE_MS;
export const isConnecting = () => !tried;

/** Any failure but a refusal by the gateway or its hub has no `status`. */
export class Failure extends Error {
  constructor(problem) {
    const cause = String(problem?.detail ?? "there is no connection");
    super(`${cause.charAt(0).toUpperCase()}${cause.slice(1)}.`);
    this.status = problem?.status;
  }
}

async function request(method, path, body) {
  const response = await fetch(path, {
    method,
    headers: { "Content-Type": "application/json", "X-CSRF-Token": link.phone?.csrf_token ?? "" },
    body: JSON.stringify(body),
    redirect: "error",
    signal: AbortSignal.timeout(TIMEOUT_MS),
  }).catch(() => null);
  if (response?.status === 204) return null;
  const reply = await response?.json().catch(() => null);
  if (reply && response.ok) return reply;
  throw new Failure(reply);
}

function update(values) {
  keep("link", Object.assign(link, values));
  changed();
}

/** Ids are each gateway's own word, so at a hub they count only within a site. */
const isSame = (one, other) => one.id === other?.id && one.site_id === other.site_id;

function become(phone) {
  known = Date.now();
  if (!isSame(phone, link.phone)) forgetPatient();
  update({ phone, cutOff: false });
}

function forgetPatient() {
  keep("history", null);
  overtake(null);
}

/** Show what is known to be newer than any reply that is still on its way. */
export function overtake(today) {
  shown = ++asked;
  update({ today });
}

export const join = async (secret) => become(await request("POST", "/api/phone", { secret }));
const identify = async () => become(await request("GET", "/api/phone"));

/** Call a path under this phone's patient, whose id a merge may have changed. */
export async function call(method, path, body) {
  const own = () => request(method, `/api/patients/${link.phone.patient_id}/${path}`, body);
  const { phone } = link;
  try {
    return await own();
  } catch (failure) {
    if (failure.status !== NOT_THIS_PATIENT) throw failure;
    await identify();
    if (!isSame(phone, link.phone)) throw failure;
    return own();
  }
}

export async function refresh() {
  const before = link.phone?.id;
  let mine = ++asked;
  try {
    if (!isJoined() || Math.abs(Date.now() - known) > LIVE_MS) await identify();
    mine = ++asked;
    const today = await call("GET", "home/today");
    if (mine < shown) return;
    [shown, heard] = [mine, Date.now()];
    update({ today, offset: Date.parse(today.time) / 1000 - heard / 1000 });
  } catch (failure) {
    if (!(failure instanceof Failure)) throw failure;
    if (mine < shown || before !== link.phone?.id) return;
    heard = null;
    if (failure.status !== CUT_OFF) return;
    link.cutOff = true;
    forgetPatient();
  } finally {
    tried = true;
    changed();
  }
}

/** Keep asking while the page is on the screen, and do `also` each time. */
export function stayInTouch(also) {
  // One at a time: on a dead network they would pile up, and leave a call for help no connection.
  let asking = false;
  const touch = async () => {
    changed();
    also();
    if (document.hidden || asking) return;
    asking = true;
    await refresh().finally(() => (asking = false));
  };
  setInterval(touch, POLL_MS);
  addEventListener("online", touch);
  document.addEventListener("visibilitychange", touch);
  touch();
}
