// Which patients this screen is about: one ward or all, and everyone's or the user's own.

import { $, slots, whenChanged } from "../core/dom.js";
import { emit, live, on } from "../core/live.js";
import { here, site } from "../core/site.js";
import { MINUTE, now, unix } from "../core/time.js";
import { alphabetically, bedName } from "../core/words.js";
import { setOptions } from "./table.js";

const STORED_AS = `fogward-scope${site.copy_of?.id ?? ""}`;
/** Every screen may be set to some other ward, so an alarm left this long sounds on them all. */
export const UNANSWERED_S = 5 * MINUTE;

// A page without the controls could not say what it leaves out, so it leaves out nothing.
const controls = $("#scope") && slots($("#scope"));
let wards = [];

export const scope = { ward: null, mine: false };

export const isMine = (tile) => tile.carers.includes(site.user_id);
/** A patient with no ward is in every ward, or no screen might show them. */
export const inWard = (tile) => !scope.ward || !tile.ward || tile.ward === scope.ward;
/** When a nurse signs out over a wall display, the button goes, and its filter must go with it. */
export const onlyMine = () => scope.mine && Boolean(controls.mine?.offsetParent);

export function tilesInScope() {
  const mine = onlyMine();
  return [...live.tiles.values()].filter((tile) => inWard(tile) && (!mine || isMine(tile)));
}

/** Whether an alarm shows and sounds here. "My patients" narrows the tiles, never the alarms. */
export function covers(alarm) {
  const tile = live.tiles.get(alarm.patient_id);
  if (!tile || inWard(tile) || isMine(tile) || alarm.priority === "high") return true;
  const waited = alarm.answered ? 0 : now() - unix(alarm.started);
  return alarm.priority === "medium" && waited > UNANSWERED_S;
}

/** Name a ward, unless it goes without saying on this screen. */
export const otherWard = ({ ward }) =>
  ward === (scope.ward ?? (wards.length === 1 ? wards[0] : null)) ? null : ward;
export const placeOf = (tile) => [otherWard(tile), bedName(tile.bed)].filter(Boolean).join(", ");

export const inWalkingOrder = (a, b) =>
  alphabetically(a.ward ?? "", b.ward ?? "") ||
  !a.bed - !b.bed ||
  alphabetically(a.bed ?? a.name, b.bed ?? b.name);

export function setScope(choice) {
  const { ward, mine } = Object.assign(scope, choice);
  const query = new URLSearchParams({ ...(ward && { ward }), ...(mine && { mine: 1 }) }).toString();
  history.replaceState(null, "", here(location.pathname + (query && `?${query}`)));
  localStorage?.setItem(STORED_AS, query);
  controls.mine?.setAttribute("aria-pressed", mine);
  showWards();
  emit("scope");
}

const offerWards = whenChanged((names) => {
  setOptions(controls.ward, [["", "All wards"], ...names.map((name) => [name, name])]);
  controls.ward.hidden = !names.length;
});

function showWards() {
  const named = [scope.ward, ...Array.from(live.tiles.values(), (tile) => tile.ward)];
  wards = [...new Set(named)].filter(Boolean).sort(alphabetically);
  if (!controls) return;
  offerWards(wards);
  if (controls.ward.value !== (scope.ward ?? "")) controls.ward.value = scope.ward ?? "";
}

on("ward", showWards);

if (controls) {
  // Some kiosk browsers have no storage, and a wall must run in them too.
  const asked = new URLSearchParams(location.search);
  asked.delete("site");
  const query = new URLSearchParams(asked.toString() || localStorage?.getItem(STORED_AS) || "");
  setScope({ ward: query.get("ward") || null, mine: query.has("mine") });
  controls.ward.addEventListener("input", () => setScope({ ward: controls.ward.value || null }));
}
