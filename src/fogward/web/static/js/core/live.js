// The live stream: the newest ward and alarms, and whether they can still be believed.

import { here } from "./site.js";
import { setClock, steady, unix } from "./time.js";

const SILENCE_S = 4;
/** What the two clocks may drift apart between heartbeats. */
const DRIFT_S = 0.001;
const RETRY_MS = 1000;
const SIGNED_OUT = 4401;
const MOST_SWEEPS = 64;

export const live = {
  /** `connecting`, `live`, `lost`, `signed-out`, or `quiet` if the hub does not hear this site. */
  link: "connecting",
  /** The server's time at the last heartbeat. */
  time: null,
  /** Admitted patients by id, sickest first. */
  tiles: new Map(),
  /** Open alarms, most urgent first. */
  alarms: [],
  /** How many more a hub has than it sends. */
  leftOut: 0,
  /** On a site's page at the hub, how its copy stands. */
  copy: null,
  /** While the screen is locked, alarms have no reasons, and tiles only a ward and a bed. */
  locked: false,
};

export const linkIsDown = () => ["lost", "signed-out", "quiet"].includes(live.link);

const events = new EventTarget();
export const emit = (type, detail) => events.dispatchEvent(new CustomEvent(type, { detail }));

/**
 * Listen for any of `ward`, `alarms`, `sweep` and `down`, or for what a part of the page emits.
 * While the link is down, `down` takes the place of `ward`, so that ages keep growing.
 * While the screen is locked, `locked` takes the place of them all, until `unlocked`.
 */
export function on(types, listener) {
  for (const type of types.split(" "))
    events.addEventListener(type, (event) => listener(event.detail));
}

let socket;
const wanted = { ecg: [] };
let heard;
let retry;
let freshest;

/** Ask the stream for more, now and after every reconnection. */
function ask(more) {
  Object.assign(wanted, more);
  if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify(wanted));
}

export const watchEcg = (patientIds) => ask({ ecg: patientIds.slice(0, MOST_SWEEPS) });
/** At a hub, have all of one site's alarms sent, however many others there are. */
export const watchSite = (site) => ask({ site });

function noteHeard() {
  heard = { steady: steady(), wall: Date.now() / 1000 };
}

// The steady clock stops while a tablet sleeps, so the wall clock is asked too.
const silence = () => Math.max(steady() - heard.steady, Date.now() / 1000 - heard.wall);

/** How much longer than the quickest on this connection a heartbeat took to arrive. */
function delayOf(heartbeat) {
  const lead = unix(heartbeat.time) - steady();
  freshest = Math.max(lead, freshest - DRIFT_S);
  return freshest - lead;
}

function receive(message) {
  const locked = message.type === "locked";
  if (live.locked && !locked) {
    Object.assign(live, { locked, tiles: new Map(), alarms: [] });
    emit("unlocked");
  }
  if (message.type === "ward" || locked) {
    // A slow network can deliver every heartbeat, and each one later than the last.
    if (delayOf(message) > SILENCE_S) return drop("lost");
    noteHeard();
    setClock(message.time);
    const tiles = new Map((message.tiles ?? message.places).map((tile) => [tile.id, tile]));
    const { time, copy = null } = message;
    const quiet = (copy?.live ?? message.in_touch) === false;
    Object.assign(live, { link: quiet ? "quiet" : "live", time, tiles, copy, locked });
  }
  if (message.type === "alarms" || locked)
    Object.assign(live, { alarms: message.alarms, leftOut: message.left_out ?? 0 });
  emit(message.type, message);
}

const emitDown = () => emit(live.locked ? "locked" : "down");

function drop(link) {
  socket.onopen = socket.onmessage = socket.onclose = null;
  socket.close();
  live.link = link;
  if (link === "lost") retry = setTimeout(connect, RETRY_MS);
  emitDown();
}

function connect() {
  retry = null;
  freshest = -Infinity;
  noteHeard();
  socket = new WebSocket(`${location.origin.replace("http", "ws")}${here("/api/live")}`);
  socket.onopen = () => ask({});
  socket.onmessage = ({ data }) => receive(JSON.parse(data));
  socket.onclose = ({ code }) => drop(code === SIGNED_OUT ? "signed-out" : "lost");
}

/** Expect the socket to close, so that leaving raises no alarm. If the page stays, silence will. */
export function leave() {
  socket.onclose = null;
}

setInterval(() => {
  // A dead network closes nothing: the socket just goes quiet.
  if (live.link !== "signed-out" && !retry && silence() > SILENCE_S) drop("lost");
  else if (linkIsDown() && live.link !== "quiet") emitDown();
}, 500);

addEventListener("beforeunload", leave);
// A page brought back from the browser's history holds values from when it was left.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

connect();
