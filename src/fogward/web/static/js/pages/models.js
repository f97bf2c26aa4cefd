// Each model in force, its candidates with their scores, and rolling back.

import { get, loader, post } from "../core/api.js";
import { $, fill, setData, setText, slots, stamp } from "../core/dom.js";
import { onClick, onSubmit, openForm, toast } from "../core/forms.js";
import { on } from "../core/live.js";
import { ago, every } from "../core/time.js";
import { count, joined } from "../core/words.js";
import "../parts/shell.js";
import { table } from "../parts/table.js";

const REFRESH_S = 5;
const ORIGINS = {
  shipped: "as shipped",
  hub: "signed by the hub",
  setting: "set on this machine, so the hub's are not taken",
};
const STATES = {
  in_force: ["In force", "ok"],
  earlier: ["Replaced", null],
  refused: ["Refused", null],
  rolled_back: ["Rolled back", null],
  withdrawn: ["Withdrawn by the hub", null],
  unfit: ["Cannot be used", "bad"],
};

const form = $("#rollback-form");
const panels = new Map();
let rollingBack;

const percent = (share) => `${(100 * share).toFixed(1)}%`;

function scores(name, comparison) {
  if (!comparison) return { [name]: "Not scored", [`${name}About`]: null };
  return {
    [name]: `${percent(comparison.current)} → ${percent(comparison.candidate)}`,
    [`${name}About`]: `old → new, on ${count(comparison.patients, "patient")}`,
  };
}

function showCandidate(view, { version, time, offered_by, state, note, trial }) {
  const [word, tone] = STATES[state];
  fill(view, {
    version: version ?? "None made",
    about: joined(offered_by ? `from ${offered_by}` : "from verdicts", ago(time)),
    ...scores("judged", trial.judged),
    ...scores("reference", trial.reference),
    state: word,
    reason: { rolled_back: `By ${note}.`, unfit: `Here, ${note}.` }[state] ?? trial.reason,
  });
  setData(view.state, { tone });
}

const siteLine = ({ name, version, note }) =>
  stamp("site-line", { name, version: version ?? "its own model", note }).root;

function makePanel() {
  const view = stamp("model");
  const showCandidates = table($(".candidates", view.root), "candidate-row", showCandidate);
  let model;
  onClick(view.retrain, async () => {
    await post(`/api/models/${model.kind}/retrain`);
    toast("Training has begun. It can take some minutes.");
    await load();
  });
  onClick(view.rollBack, () => {
    rollingBack = model;
    fill(slots(form), { subject: joined(model.title, model.version), previous: model.previous });
    openForm(form);
  });
  $("#models").append(view.root);
  return (newest) => {
    model = newest;
    const { title, version, trouble, learning, card, since } = model;
    const origin = joined(ORIGINS[model.origin], since && ago(since));
    fill(view, { title, version, origin, trouble, learning, card });
    if (view.retrain) view.retrain.hidden = !model.can_retrain;
    if (view.rollBack) view.rollBack.hidden = !model.previous;
    view.sites.replaceChildren(...model.sites.map(siteLine));
    showCandidates(model.candidates.map((each) => ({ ...each, id: each.time })));
  };
}

const load = loader(
  () => get("/api/models", { site: new URLSearchParams(location.search).get("site") }),
  ({ items, key }) => {
    setText($("#key"), key && `The hub's key is ${key}.`);
    for (const model of items) {
      if (!panels.has(model.kind)) panels.set(model.kind, makePanel());
      panels.get(model.kind)(model);
    }
  },
);

onSubmit(form, async () => {
  const { kind, version } = rollingBack;
  const now = await post(`/api/models/${kind}/rollback`, { version });
  toast(`${now.version} is in force.`);
  await load();
});
on("ward", every(REFRESH_S, load));
