// What the hub's Spark jobs have found: statistics by site, and re-scorings of stored ECG.

import { get, loader } from "../core/api.js";
import { $, fill, setData, slots, whenChanged } from "../core/dom.js";
import { on } from "../core/live.js";
import { ago, every, HOUR, now, secondOf, span, unix, when } from "../core/time.js";
import { alarmTitle, alphabetically, count, joined, measureNamed, sentence } from "../core/words.js";
import "../parts/shell.js";
import { setOptions, table } from "../parts/table.js";

const CHANGES_SHOWN = 100;
const choice = $("#choice").elements;
const run = slots($("#run"));
const runs = $("select", run.root);
let names = {};
let reports = [];

const whole = (number) => number.toLocaleString("en");
const sum = (items, of) => items.reduce((total, item) => total + of(item), 0);

function figuresOf({ measure, patients, readings, mean, sd, low, high, outside }) {
  const { unit, decimals } = measureNamed(measure);
  const share = outside > 0 && outside < 0.001 ? "under 0.1" : (100 * outside).toFixed(1);
  return {
    patients: whole(patients),
    readings: whole(readings),
    mean: `${mean.toFixed(1)} ± ${sd.toFixed(1)} ${unit}`,
    range: `${low.toFixed(decimals)} to ${high.toFixed(decimals)}`,
    outside: outside === null ? "no limits" : `${share} %`,
  };
}

const showSites = table($("#statistics"), "site-row", (view, site) => {
  const none = site.counted ? "0" : "–";
  const blank = { patients: none, readings: none, mean: "–", range: "–", outside: "–" };
  view.name.href = `/sites/${site.id}`;
  setData(view.root, { old: Boolean(site.stale) });
  fill(view, site.window ? figuresOf(site.window) : blank);
  fill(view, { name: site.name, counted: site.counted && ago(site.counted), stale: site.stale });
});

const showKinds = table($("#rescoring"), "kind-row", (view, { id, ...counts }) =>
  fill(view, { kind: alarmTitle({ kind: id }), ...counts }),
);

function stretchText(stretch) {
  if (!stretch) return "nothing";
  const { start, end, beats } = stretch;
  return joined(when(start, secondOf), span(unix(end) - unix(start)), beats && count(beats, "beat"));
}

const showChanges = table($("#changes"), "change-row", (view, change) => {
  view.kind.href = `/patients/${change.patient_id}`;
  fill(view, {
    kind: alarmTitle(change),
    outcome: sentence(change.outcome),
    site: names[change.site_id],
    before: stretchText(change.before),
    after: stretchText(change.after),
  });
});

const loadStatistics = loader(
  () => {
    const hours = choice.hours.value;
    const until = Math.ceil(now() / HOUR) * HOUR;
    const period = { since: until - hours * HOUR, until, hours };
    return get("/api/statistics", { measure: choice.measure.value, ...period });
  },
  ({ sites, items }) => {
    const windows = new Map(items.map((each) => [each.site_id, each]));
    names = Object.fromEntries(sites.map((site) => [site.site_id, site.name]));
    $("#never").hidden = !sites.length || sites.some((site) => site.counted);
    sites.sort((one, other) => alphabetically(one.name, other.name));
    showSites(sites.map((site) => ({ ...site, id: site.site_id, window: windows.get(site.site_id) })));
  },
);

const loadChanges = loader(
  () => get(`/api/rescorings/${runs.value}/changes`, { limit: CHANGES_SHOWN }),
  ({ items, next }) => {
    $("#changes").hidden = false;
    fill(slots($("#changes")), { shown: next && `The gravest ${CHANGES_SHOWN}.` });
    showChanges(items.map((change, line) => ({ ...change, id: line })));
  },
);

async function showRun() {
  const report = reports.find(({ id }) => id === runs.value);
  run.root.hidden = !report;
  if (!report) return showKinds([]);
  const { sites } = report;
  const failures = sites.flatMap((site) => site.failures.map((why) => joined(names[site.site_id], why)));
  const seconds = sum(sites, (site) => site.ecg_s);
  const patients = sum(sites, (site) => site.patients);
  run.failures.hidden = !failures.length;
  fill(run, {
    covered: joined(seconds && `${span(seconds)} of ECG`, count(patients, "patient"), ago(report.started)),
    analyser: report.analyser,
    before: [...new Set(sites.flatMap((site) => site.analysers))].sort().join("\n") || "no findings",
    failures: ["Not re-scored:", ...failures].join("\n"),
  });
  const kinds = [...new Set(sites.flatMap((site) => Object.keys(site.findings)))].sort();
  const totals = (kind) =>
    ["same", "shifted", "new", "gone"].map((outcome) => [
      outcome,
      whole(sum(sites, (site) => site.findings[kind]?.[outcome] ?? 0)),
    ]);
  showKinds(kinds.map((kind) => ({ id: kind, ...Object.fromEntries(totals(kind)) })));
  await loadChanges();
}

const offerRuns = whenChanged((pairs) => setOptions(runs, pairs));

async function load() {
  await loadStatistics();
  reports = (await get("/api/rescorings")).items;
  await offerRuns(reports.map(({ id, started }) => [id, when(started, secondOf)]));
  await showRun();
}

$("#choice").addEventListener("change", loadStatistics);
runs.addEventListener("change", showRun);
on("ward", every(15, load));
