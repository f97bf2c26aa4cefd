// The fevers that are followed, the gravest first.

import { list, loader } from "../core/api.js";
import { $, fill, setData, slots } from "../core/dom.js";
import { on } from "../core/live.js";
import { every } from "../core/time.js";
import { ageText, count, joined } from "../core/words.js";
import { OUTCOMES, chanceText, lastCheck, showGroup } from "../parts/fever-words.js";
import "../parts/shell.js";
import { table } from "../parts/table.js";

const REFRESH_S = 5;
const panel = slots($("#fevers"));
const { classes } = JSON.parse(panel.root.dataset.words);

const showRows = table(panel.root, "fever-row", (view, row) => {
  const state = row.missed ? "Missed" : row.due ? "Due" : "Done";
  view.name.href = `/patients/${row.id}#fever`;
  showGroup(view, row);
  setData(view.check, { state });
  fill(view, {
    name: row.name,
    about: joined(ageText(row.age), `day ${row.day}`, row.discharged && "discharged"),
    who: classes[row.who_class],
    chance: OUTCOMES[row.outcome] ?? chanceText(row.probability),
    check: joined(state, lastCheck(row)),
  });
});

const load = loader(
  () => list("/api/fevers"),
  (rows) => {
    showRows(rows);
    fill(panel, { count: count(rows.length, "patient") });
  },
);
on("ward", every(REFRESH_S, load));
on("reach", load);
