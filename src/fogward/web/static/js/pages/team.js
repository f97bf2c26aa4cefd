// The Team page: conversations and the directory, beside the conversation that the address names.

import { get, loader } from "../core/api.js";
import { $, fill, setData, slots, stamp, whenChanged } from "../core/dom.js";
import { on } from "../core/live.js";
import { site } from "../core/site.js";
import { SteadyList } from "../core/steady-list.js";
import { every, when } from "../core/time.js";
import { joined } from "../core/words.js";
import "../parts/shell.js";
import { takePulse } from "../team/pulse.js";
import { forgetTalk, loadTalk, talkTo } from "../team/talk.js";
import { siteOf } from "../team/words.js";

const DIRECTORY_EVERY_S = 30;
const view = slots($("#people"));
const chosenId = () => location.hash.slice(1);
let [talks, directory] = [[], { items: [] }];
let [userId, linked, chosen] = [site.user_id, null, null];

function person() {
  const row = stamp("person");
  const update = (each) => {
    const about = joined(siteOf(each), each.last && when(each.last));
    fill(row, { name: each.name, about, unread: each.unread ? `${each.unread} new` : "" });
    row.link.href = `#${each.id}`;
    setData(row.link, { chosen: each.id === chosenId() });
  };
  return { root: row.root, update };
}

const lists = [view.talks, view.others].map((list) => new SteadyList(list, person));

function show() {
  const words = view.search.value.toLowerCase().split(/\s+/);
  const found = talks.filter((each) =>
    words.every((word) => `${each.name} ${each.site ?? ""}`.toLowerCase().includes(word)),
  );
  const others = directory.items.filter(({ id }) => !talks.some((each) => each.id === id));
  lists[0].show(found);
  lists[1].show(others);
  [view.talksTitle.hidden, view.othersTitle.hidden] = [!found.length, !others.length];
  const none = view.search.value ? "Nobody was found." : "No other admin or clinician has an account yet.";
  const remark = directory.next ? "Search to find the rest." : found.length + others.length ? "" : none;
  fill(view, { remark }).remark.hidden = !remark;
  // Someone found by a search stays chosen when the search changes.
  chosen = [...talks, ...directory.items, chosen].find((each) => each?.id === chosenId()) ?? null;
  if (talkTo(chosen, linked)) loadTalk();
}

const loadDirectory = loader(
  () => get("/api/team/colleagues", { search: view.search.value }),
  (page) => show((directory = page)),
);
const loadTalks = loader(
  () => get("/api/team/conversations"),
  (page) => show((talks = page.items)),
);
const follow = whenChanged(() => Promise.all([loadTalks(), loadTalk()]));
const refreshDirectory = every(DIRECTORY_EVERY_S, () => Promise.all([loadDirectory(), loadTalks()]));

function becomeUser(id) {
  if (id === userId) return;
  [userId, talks, chosen] = [id, [], null];
  history.replaceState(null, "", location.pathname);
  forgetTalk();
  show();
  loadDirectory();
}

on("team", (pulse) => {
  becomeUser(pulse.user_id);
  linked = pulse.linked;
  show();
  refreshDirectory();
  follow([pulse.user_id, pulse.version]);
});
// Whoever unlocks the screen may be someone else, who must not glimpse what was on it.
on("locked", () => setData($("#team"), { veiled: true }));
on("team", () => setData($("#team"), { veiled: false }));
addEventListener("hashchange", show);
view.search.addEventListener("input", loadDirectory);
takePulse();
