// The hub's front page: every site, worst first, and a patient at any of them.

import { get, loader } from "../core/api.js";
import { $, fill, setText, slots } from "../core/dom.js";
import { onClick } from "../core/forms.js";
import { on } from "../core/live.js";
import { dateOf, every } from "../core/time.js";
import { bedName, count, joined } from "../core/words.js";
import { offerInvitation } from "../hub/invite.js";
import { showStanding } from "../hub/standing.js";
import { showAlarms } from "../parts/alarm-list.js";
import "../parts/shell.js";
import { table } from "../parts/table.js";

const STEP = 50;
const TYPING_MS = 250;
const [sites, found] = [slots($("#sites")), slots($("#found"))];
const box = $("#find input");
let limit = STEP;
let typing;

const showSites = table(sites.root, "site-row", (view, site) => {
  view.name.href = `/sites/${site.id}`;
  view.ward.href = `/?site=${site.id}`;
  fill(view, { name: site.name, ward: site.confirmed && `Ward, ${count(site.patients, "patient")}` });
  showStanding(view, site);
});

const showFound = table(found.root, "found-row", (view, patient) => {
  view.name.href = `/patients/${patient.id}`;
  fill(view, {
    name: patient.name,
    about: joined(patient.birth_date && `born ${patient.birth_date}`, patient.sex),
    site: patient.site,
    record: patient.record_number,
    now: patient.discharged ? `Discharged ${dateOf(patient.discharged)}` : bedName(patient.bed),
  });
});

const load = loader(
  () => get("/api/overview", { search: box.value.trim(), limit }),
  ({ items, matching, health }) => {
    const total = Object.values(health).reduce((sum, n) => sum + n, 0);
    const troubles = { quiet: "out of touch", failing: "failing checks", behind: "behind" };
    const said = Object.entries(troubles).map(([key, words]) => health[key] && `${health[key]} ${words}`);
    const census = joined(count(total, "site"), ...said, "worst first");
    setText($("#census"), total ? census : "No gateway has joined yet.");
    showSites(items);
    sites.more.hidden = matching <= items.length;
    setText($("button", sites.more), `Show more of the other ${matching - items.length}`);
  },
);

const find = loader(
  () => {
    const search = box.value.trim();
    return search.length > 1 && get("/api/patients", { search, state: "all", limit: STEP });
  },
  (page) => {
    found.root.hidden = !page;
    found.more.hidden = !page?.next;
    showFound(page?.items ?? []);
  },
);

box.addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(() => Promise.all([load(), find()]), TYPING_MS);
});
box.form.addEventListener("submit", (event) => event.preventDefault());
onClick($("button", sites.more), () => {
  limit += STEP;
  return load();
});
offerInvitation();
showAlarms($("#alarms"));
on("alarms", ({ left_out: more }) =>
  setText($("#left-out"), more ? `${count(more, "more alarm")} can be seen on the wards.` : ""),
);
on("ward", every(2, load));
