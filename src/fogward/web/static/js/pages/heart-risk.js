// The clinic's patients in order of heart-disease risk.

import { get, loader, offerDownload } from "../core/api.js";
import { $, fill, setData, slots } from "../core/dom.js";
import { on } from "../core/live.js";
import { here } from "../core/site.js";
import { ago, every } from "../core/time.js";
import { ageText, count, joined } from "../core/words.js";
import { LEVELS, chanceText, intervalText } from "../parts/heart-words.js";
import { placeText } from "../parts/identity.js";
import "../parts/record-import.js";
import "../parts/shell.js";
import { table } from "../parts/table.js";

const MOST_ROWS = 300;
const REFRESH_S = 10;
const filter = $("#risk-filter");
const tests = JSON.parse(filter.dataset.tests);

function showPatient(view, row) {
  const place = row.admitted ? placeText(row) : "discharged";
  view.name.href = `/patients/${row.id}#heart`;
  fill(view, {
    name: row.name,
    about: joined(ageText(row.age), row.sex, place, row.level && ago(row.assessed)),
    reasons: row.reasons.join("\n"),
    next: tests[row.next_test],
  });
}

function showRisk(view, row) {
  showPatient(view, row);
  fill(view, { chance: chanceText(row), interval: intervalText(row), level: LEVELS[row.level] });
  setData(view.level, { risk: row.level });
}

function section(id, templateId, showRow) {
  const panel = slots($(id));
  const showRows = table(panel.root, templateId, showRow);
  return (page) => {
    panel.root.hidden = !page;
    if (!page) return;
    showRows(page.items);
    const all = count(page.items.length, "patient");
    fill(panel, { count: page.next ? `The first ${all}. The export has all.` : all });
  };
}

const showRanked = section("#ranked", "ranked-row", showRisk);
const showUnknown = section("#unknown", "unknown-row", showPatient);

const load = loader(
  () => {
    const query = Object.fromEntries([...new FormData(filter)].filter(([, value]) => value));
    const address = here(`/api/heart-risk.csv?${new URLSearchParams(query)}`);
    offerDownload($("#export"), address, "heart-risk.csv");
    const part = (level) => get("/api/heart-risk", { ...query, level, limit: MOST_ROWS });
    return Promise.all([
      query.level !== "unknown" && part(query.level ?? "known"),
      (query.level ?? "unknown") === "unknown" && part("unknown"),
    ]);
  },
  ([ranked, unknown]) => {
    showRanked(ranked);
    showUnknown(unknown);
  },
);

filter.addEventListener("input", () => filter.checkValidity() && load());
filter.addEventListener("submit", (event) => event.preventDefault());
$("#records-form")?.closest("dialog").addEventListener("close", load);
on("ward", every(REFRESH_S, load));
on("reach", load);
