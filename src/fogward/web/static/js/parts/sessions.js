// A list of sessions, each of which can be ended.

import { call, list, loader } from "../core/api.js";
import { $, fill, setData, slots } from "../core/dom.js";
import { onClick, onSubmit, openForm } from "../core/forms.js";
import { ago, unix, when } from "../core/time.js";
import { joined } from "../core/words.js";
import { table } from "./table.js";

const METHODS = { recovery: "recovery code" };

/** Return a function that loads the list at `path`. With `named`, each row says whose it is. */
export function sessionList(path, named) {
  const form = $("#end-session-form");
  const screenOf = (session) => session.browser || "Unknown browser";
  let ending;

  function show(view, session) {
    const methods = session.methods.map((method) => METHODS[method] ?? method).join(" and ");
    fill(view, {
      name: named ? session.name : screenOf(session),
      about: joined(named && screenOf(session), session.address),
      began: session.began && when(session.began),
      methods: methods && `by ${methods}`,
      active: ago(session.active),
      state: session.this ? "This screen" : session.locked ? "Locked" : "Open",
    });
    setData(view.state, { tone: session.this ? "ok" : "quiet" });
    view.endSession.disabled = session.this;
  }

  const showAll = table($("#sessions"), "session-row", show, (view, session) =>
    onClick(view.endSession, () => {
      ending = session();
      fill(slots(form), { subject: joined(ending.name, screenOf(ending), ending.address) });
      openForm(form);
    }),
  );
  const load = loader(
    () => list(path),
    (sessions) => showAll(sessions.sort((a, b) => b.this - a.this || unix(b.active) - unix(a.active))),
  );
  onSubmit(form, async () => {
    await call("DELETE", `${path}/${ending.id}`);
    await load();
  });
  return load;
}
