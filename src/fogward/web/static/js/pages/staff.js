// Who can use this gateway: people, wall displays and scripts.

import { call, get, list, loader, post } from "../core/api.js";
import { $, fill, setData, setText, slots } from "../core/dom.js";
import { onClick, onSubmit, openForm, toast } from "../core/forms.js";
import { on } from "../core/live.js";
import { site } from "../core/site.js";
import { every, when } from "../core/time.js";
import { alphabetically, count, joined, sentence } from "../core/words.js";
import { offerCopy } from "../parts/copy.js";
import { canBeLimited, limitsText, loadPlaces, openLimits } from "../parts/limits-form.js";
import { sessionList } from "../parts/sessions.js";
import "../parts/shell.js";
import { table } from "../parts/table.js";
import { openPasswordChange } from "../parts/user-menu.js";

const STATES = {
  active: ["Active", "ok"],
  invited: ["Link not yet used", "warn"],
  "locked out": ["Needs a new link", "warn"],
  disabled: ["Disabled", "quiet"],
};
const secret = slots($("#secret"));

const edit = (user, changes) => call("PATCH", `/api/users/${user.id}`, changes);
const reset = (user, password, clear_factors = false) =>
  post(`/api/users/${user.id}/reset`, { password, clear_factors });

function showSecret(title, advice, text) {
  fill(secret, { title, advice, text, copy: "Copy" });
  secret.root.showModal();
}

function welcome({ name, role, link }) {
  if (!link) return toast(`${name} can now sign in.`);
  const use =
    role === "display" ? "Open it on the display itself" : "They open it to choose a password";
  showSecret(`A link for ${name}`, `${use}. It works once, within a day.`, location.origin + link);
}

/** Return a function that opens a form about a user or a token. Sending it runs `action`. */
function form(id, action) {
  const element = $(`#${id}`);
  let subject;
  onSubmit(element, async (values) => {
    await action(values, subject);
    await load();
  });
  return (about = {}) => {
    subject = about;
    fill(slots(element), { subject: about.name });
    openForm(element, about);
  };
}

const addUser = form("user-form", async ({ password, ...user }) =>
  welcome(await post("/api/users", { ...user, password: password || null })),
);
const changeRole = form("role-form", ({ role }, user) => edit(user, { role }));
const openReset = form("reset-form", async ({ password, clear_factors }, user) =>
  welcome(await reset(user, password || null, Boolean(clear_factors))),
);
const setIdle = form("idle-form", (values) => call("PUT", "/api/idle-lock", values));
const disable = form("disable-form", (_, user) => edit(user, { disabled: true }));
const addDisplay = form("display-form", async ({ name }) =>
  welcome(await post("/api/users", { name, role: "display" })),
);
const relink = form("relink-form", async (_, display) => {
  await edit(display, { disabled: false });
  welcome(await reset(display, null));
});
const revokeDisplay = form("revoke-display-form", (_, display) =>
  edit(display, { disabled: true }),
);
const addToken = form("token-form", async (values) => {
  const { token } = await post("/api/tokens", values);
  showSecret(`A token for ${values.name}`, "Send it as Authorization: Bearer TOKEN.", token);
});
const revokeToken = form("revoke-token-form", (_, { id }) => call("DELETE", `/api/tokens/${id}`));

function resetUser(user) {
  const { clearing, keeping } = slots($("#reset-form"));
  clearing.hidden = !user.factors.length || user.role === "admin";
  keeping.hidden = !user.factors.length || user.role !== "admin";
  openReset(user);
}

function showLimits(view, user) {
  fill(view, { limits: limitsText(user) });
  view.limit.hidden = !canBeLimited(user);
}

function showState(view, user) {
  showLimits(view, user);
  const [state, tone] = STATES[user.state];
  fill(view, {
    name: user.name,
    state: user.disabled && user.role === "display" ? "Revoked" : state,
  });
  setData(view.state, { tone });
}

const factorsOf = ({ factors }) => factors.filter((method) => method !== "recovery");
const isMe = (user) => user.id === site.user_id;

const showPeople = table(
  $("#people"),
  "person-row",
  (view, user) => {
    showState(view, user);
    fill(view, {
      about: joined(
        isMe(user) && "You",
        user.screens && `Signed in on ${count(user.screens, "screen")}`,
      ),
      role: user.role,
      factors: sentence(factorsOf(user).join(", ") || "none"),
      resetUser: isMe(user) ? "My password" : "Reset",
      toggle: user.disabled ? "Enable" : "Disable",
    });
    view.resetUser.disabled = user.disabled;
  },
  (view, user) => {
    onClick(view.changeRole, () => changeRole(user()));
    onClick(view.limit, () => openLimits(user(), load));
    onClick(view.resetUser, () => (isMe(user()) ? openPasswordChange() : resetUser(user())));
    onClick(view.toggle, () =>
      user().disabled ? edit(user(), { disabled: false }).then(load) : disable(user()),
    );
  },
);

const showDisplays = table(
  $("#displays"),
  "display-row",
  (view, display) => {
    showState(view, display);
    view.revoke.disabled = display.disabled;
  },
  (view, display) => {
    onClick(view.limit, () => openLimits(display(), load));
    onClick(view.relink, () => relink(display()));
    onClick(view.revoke, () => revokeDisplay(display()));
  },
);

const showTokens = table(
  $("#tokens"),
  "token-row",
  (view, token) => {
    showLimits(view, token.holder);
    fill(view, {
      name: token.name,
      role: joined(sentence(token.role), token.disabled && "disabled"),
      made: token.issued && when(token.issued),
    });
  },
  (view, token) => {
    onClick(view.limit, () => openLimits(token().holder, load));
    onClick(view.revoke, () => revokeToken(token()));
  },
);

const loadSessions = sessionList("/api/sessions", true);
let idle;

const load = loader(
  () =>
    Promise.all([
      list("/api/users"),
      list("/api/tokens"),
      get("/api/idle-lock"),
      loadSessions(),
      loadPlaces(),
    ]),
  ([users, tokens, idleLock]) => {
    idle = idleLock;
    setText($("#set-idle"), `Idle lock: ${idle.minutes ? `${idle.minutes} min` : "off"}`);
    users.sort((a, b) => a.disabled - b.disabled || alphabetically(a.name, b.name));
    showPeople(users.filter((user) => user.role !== "display" && user.state !== "token only"));
    showDisplays(users.filter((user) => user.role === "display"));
    const holderOf = (token) => users.find(({ id }) => id === token.user_id) ?? token;
    showTokens(tokens.map((token) => ({ ...token, holder: holderOf(token) })));
  },
);

on("ward", every(5, load));
onClick($("#add-user"), () => addUser());
onClick($("#add-display"), () => addDisplay());
onClick($("#set-idle"), () => setIdle(idle));
onClick($("#add-token"), () => addToken());
secret.root.addEventListener("close", () => fill(secret, { text: "" }));
offerCopy(secret);
