// The ward wall: every patient's tile, sickest first, beside the open alarms.

import { $, setText, whenChanged } from "../core/dom.js";
import { onClick } from "../core/forms.js";
import { live, on, watchEcg } from "../core/live.js";
import { SteadyList } from "../core/steady-list.js";
import { span, steady } from "../core/time.js";
import { count, joined } from "../core/words.js";
import "../parts/admit-unknown.js";
import { showAlarms } from "../parts/alarm-list.js";
import "../parts/my-patients.js";
import { UNANSWERED_S, onlyMine, scope, setScope, tilesInScope } from "../parts/scope.js";
import "../parts/shell.js";
import { createTile } from "../parts/tile.js";

// A tile is drawn for this size, in its own em, and scaled by its font size.
const TILE = { width: 25, height: 16.5, leastFont: 10.4, mostFont: 48 };
const GAP = 8;
/** The share of a tile that must show for it to count as in view. */
const IN_VIEW = 0.2;
/** Scores wobble. Unless an alarm or an admission calls for it, tiles change places no more often. */
const RESORT_S = 10;

const grid = $("#tiles");
const inView = new Set();
const askForEcg = whenChanged(watchEcg);
let sortedAt = -Infinity;
let patients = [];

function noteWhatIsInView(entries) {
  for (const { target, intersectionRatio } of entries) {
    const [id, visible] = [target.dataset.tile, intersectionRatio >= IN_VIEW];
    if (visible) inView.add(id);
    else inView.delete(id);
    tiles.views.get(id)?.sweep[visible ? "start" : "stop"]();
    if (!grid.contains(target)) watcher.unobserve(target);
  }
  showWhatIsInView();
}

const watcher = new IntersectionObserver(noteWhatIsInView, { threshold: IN_VIEW });
const tiles = new SteadyList(grid, (tile) => {
  const view = createTile(tile);
  watcher.observe(view.root);
  return view;
});

function showWhatIsInView() {
  const shown = patients.filter((tile) => inView.has(tile.id));
  const unseen = patients.length - shown.length;
  const leftOut = live.tiles.size - patients.length;
  askForEcg(
    shown
      .filter((tile) => tile.ecg)
      .map((tile) => tile.id)
      .sort(),
  );
  setText(
    $("#census"),
    joined(
      count(patients.length, "patient"),
      leftOut ? `${leftOut} filtered out` : "sickest first",
      unseen && `scroll for ${unseen} more`,
    ),
  );
}

/** Choose the columns that make the tiles largest. When they would be too small to read, scroll. */
function layOut() {
  const [width, height] = [grid.clientWidth - GAP, grid.clientHeight - GAP];
  const mostColumns = Math.max(1, Math.floor(width / (TILE.width * TILE.leastFont + GAP)));
  const plan = (columns, rows) => {
    const rowHeight = height / rows - GAP;
    const font = Math.min(
      (width / columns - GAP) / TILE.width,
      rowHeight / TILE.height,
      TILE.mostFont,
    );
    return { columns, font, rowHeight: Math.min(rowHeight, font * TILE.height * 1.3) };
  };
  const rowsOf = (font) => height / (TILE.height * font + GAP);
  // A wall shows whole rows; a phone shows tiles at its full width, however few fit.
  let best = plan(
    mostColumns,
    mostColumns > 1 ? Math.floor(rowsOf(TILE.leastFont)) || 1 : rowsOf(width / TILE.width),
  );
  for (let columns = mostColumns; columns >= 1; columns--) {
    const candidate = plan(columns, Math.ceil(patients.length / columns) || 1);
    if (candidate.font >= best.font) best = candidate;
  }
  grid.style.setProperty("--columns", best.columns);
  grid.style.setProperty("--row", `${Math.floor(best.rowHeight)}px`);
  grid.style.setProperty("--tile-font", `${best.font.toFixed(1)}px`);
}

const layOutFor = whenChanged(layOut);
const resortFor = whenChanged(() => (sortedAt = -Infinity));

showAlarms($("#alarms"));

function coverText() {
  if (!scope.ward) return onlyMine() ? "Alarms sound for every patient, not only yours." : "";
  const others = `high priority, or medium and unanswered for ${span(UNANSWERED_S)}`;
  return `Sounding for all of ${scope.ward}. Other wards: only if ${others}.`;
}

on("ward down scope", () => {
  if (!live.time) return;
  patients = tilesInScope();
  resortFor(patients.map((tile) => tile.id + tile.priority).sort());
  if (tiles.show(patients, { sort: steady() - sortedAt > RESORT_S })) sortedAt = steady();
  if (!tiles.held) layOutFor(patients.length);
  $("#empty-ward").hidden = live.tiles.size > 0;
  $("#none-in-scope").hidden = patients.length > 0 || !live.tiles.size;
  setText($("#left-out"), coverText());
  showWhatIsInView();
});
on("alarms", () => tiles.views.forEach((view) => view.showAlarm()));
on("sweep", ({ traces }) =>
  traces.forEach((trace) => tiles.views.get(trace.patient_id)?.sweep.add(trace)),
);
addEventListener("resize", layOut);
onClick($("#none-in-scope button"), () => setScope({ ward: null, mine: false }));

// A sleeping screen shows no alarm. Browsers drop the lock when the page is hidden, and may refuse it.
const stayAwake = () => navigator.wakeLock?.request("screen").catch(() => {});
document.addEventListener("visibilitychange", stayAwake);
stayAwake();
