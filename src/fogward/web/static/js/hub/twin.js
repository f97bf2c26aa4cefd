// A site's last twin check, the rows that differ, and settling them.

import { get, loader, post } from "../core/api.js";
import { $, fill, setData, slots } from "../core/dom.js";
import { onClick, onSubmit, openForm, toast } from "../core/forms.js";
import { on } from "../core/live.js";
import { ago, DAY, every, now, unix, when } from "../core/time.js";
import { count, joined, sentence } from "../core/words.js";
import { table } from "../parts/table.js";

const SHOWN = 50;
const view = slots($("#twin"));
const path = `/api/sites/${view.root.dataset.siteId}`;
const form = $("#twin-form");
let chosen;

const rowText = ({ table, row_id }) => `${sentence(table)} ${row_id}`;

function parsed(body) {
  try {
    return JSON.parse(body) ?? {};
  } catch {
    return { body };
  }
}

/** Say what one end holds: the columns that differ, with a record's body opened into its fields. */
function versionText(difference, side) {
  const opened = ({ body, ...row } = {}) => ({ ...row, ...(body && parsed(body)) });
  if (!difference[side]) return "Missing";
  const other = opened(difference[side === "hub" ? "gateway" : "hub"] ?? undefined);
  const unlike = Object.entries(opened(difference[side]))
    .map(([name, value]) => [name, JSON.stringify(value)])
    .filter(([name, text]) => text !== JSON.stringify(other[name]));
  return joined(...unlike.map(([name, text]) => `${name}: ${text}`)) || difference[side].body;
}

const versions = (each) => ({
  atGateway: versionText(each, "gateway"),
  atHub: versionText(each, "hub"),
});

const showDifferences =
  form &&
  table(
    $("#twin-differences"),
    "twin-row",
    (row, each) =>
      fill(row, {
        row: rowText(each),
        found: joined(each.what, ago(each.found)),
        ...versions(each),
      }),
    (row, current) =>
      onClick(row.settle, () => {
        chosen = current();
        fill(slots(form), { subject: rowText(chosen), ...versions(chosen) });
        openForm(form);
      }),
  );

function verdictOf({ last, open }) {
  if (open) return [count(open, "difference"), "bad"];
  if (!last) return ["Not checked yet", null];
  if (!last.whole) return ["Not finished", "warn"];
  if (now() - unix(last.time) > DAY) return ["Overdue", "warn"];
  return last.repaired ? [`${count(last.repaired, "row")} repaired`, "warn"] : ["Alike", "ok"];
}

function show([state, differences]) {
  const { last, running, failure } = state;
  const [verdict, tone] = verdictOf(state);
  setData(view.verdict, { tone });
  fill(view, {
    verdict,
    last: last
      ? `${last.rows.toLocaleString("en")} rows compared at ${when(last.time)} (${ago(last.time)}).`
      : "The gateway’s rows are compared with the hub’s copy every 6 hours.",
    failure: running ? "Checking now." : failure && `The last try failed: ${failure}.`,
  });
  if (!form) return;
  view.check.disabled = running;
  $("#twin-differences").hidden = !differences.items.length;
  showDifferences(differences.items);
}

const load = loader(
  () => Promise.all([get(`${path}/check`), form && get(`${path}/differences`, { limit: SHOWN })]),
  show,
);

onClick(view.check, async () => {
  view.check.disabled = true;
  // A long check outlasts the request, and goes on. Either way the state says how it ended.
  await post(`${path}/check`).catch(() => {});
  await load();
});
onSubmit(form, async ({ keep }) => {
  await post(`${path}/differences/${chosen.id}/settle`, { keep });
  toast(`Both ends now hold the ${keep}’s version.`);
  await load();
});
on("ward", every(5, load));
