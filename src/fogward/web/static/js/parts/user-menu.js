// Who is at this screen. A change of user leaves the page, its stream and its sound as they are.

import { call, get, loader, post } from "../core/api.js";
import { $, $$, fill, setData, slots, stamp } from "../core/dom.js";
import { onClick, onSubmit, openForm, toast } from "../core/forms.js";
import { leave, live, on } from "../core/live.js";
import { site } from "../core/site.js";
import { every } from "../core/time.js";
import { reportActivity } from "./activity.js";
import { cover, showLockedAlarms, uncover } from "./lock.js";
import { changePassword } from "./own-password.js";
import { recentNames, rememberName } from "./recent-names.js";
import { trimControls } from "./role-controls.js";
import { signingIn } from "./signing-in.js";

const CHECK_EVERY_S = 5;
const badge = slots($("#user"));
const loadedLocked = "locked" in badge.root.dataset;
const rightsOf = ({ role, needs_factor }) => `${role} ${needs_factor}`;
let user = {
  user_id: site.user_id,
  name: badge.userName.textContent,
  role: badge.root.dataset.role,
  needs_factor: !$("#needs-factor").hidden,
};
let trimmedFor = user.role === "display" ? null : rightsOf(user);
let lock = null;
let interrupted = [];

async function become(session) {
  if (loadedLocked) return location.reload();
  // What was half written before a lock is kept only for the one who wrote it.
  if (session.user_id !== user.user_id) for (const dialog of interrupted) dialog.close();
  interrupted = [];
  user = session;
  Object.assign(site, { csrf: user.csrf_token, user_id: user.user_id });
  fill(badge, { userName: user.name, userRole: user.role });
  setData(badge.root, { role: user.role });
  $("#sign-out").hidden = user.role === "display";
  $("#needs-factor").hidden = !user.needs_factor;
  if (trimmedFor === rightsOf(user)) return;
  trimmedFor = null;
  await trimControls();
  if (rightsOf(user) === rightsOf(session)) trimmedFor = rightsOf(user);
}

const askWho = loader(() => get("/api/session"), become);
// A failure here is the link's, which has its own alarm. The next check tries again.
const check = () => askWho().catch(() => {});

/** Open a dialog that lasts only until it closes, so that no password stays in the page. */
function openOnce(templateId, subject) {
  const view = stamp(templateId, { subject });
  const form = $("form", view.root);
  document.body.append(view.root);
  view.root.addEventListener("close", () => view.root.remove());
  openForm(form);
  return { ...view, form };
}

async function signedIn(session) {
  // A page that was signed out is monitoring nobody, so it has nothing to lose by loading again.
  if (live.link === "signed-out") return location.reload();
  await check();
  const limit = session.needs_factor ? " Admin work needs a second factor: see My account." : "";
  toast(`Signed in as ${session.name}.${limit}`);
}

/** Offer the names last used here, each of which fills in the form. */
function offerNames(view, form, names) {
  const { name, password } = form.elements;
  const picks = names.map((each) => {
    const pick = Object.assign(document.createElement("button"), { type: "button" });
    pick.textContent = each;
    onClick(pick, () => {
      name.value = each;
      for (const other of $$("button", view.recentNames)) other.ariaPressed = other === pick;
      password.focus();
    });
    return pick;
  });
  view.recentNames.append(...picks);
  return picks;
}

function openSwitch() {
  if (lock) return $("#lock input:enabled").focus();
  if (user.role !== "display") rememberName(user.name);
  const view = openOnce("switch-dialog", "Alarms go on showing and sounding.");
  signingIn(view.form, signedIn);
  const others = recentNames().filter((each) => each !== user.name);
  (offerNames(view, view.form, others)[0] ?? view.form.elements.name).focus();
  view.ownActions.hidden = user.role === "display";
  onClick(view.ownPassword, () => {
    view.root.close();
    openPasswordChange();
  });
  onClick(view.lockNow, async () => {
    view.root.close();
    await post("/api/session/lock");
    await check();
  });
}

export function openPasswordChange() {
  onSubmit(openOnce("password-dialog", user.name).form, changePassword);
}

function showLock() {
  if (lock) return;
  for (const dialog of $$("dialog:modal:has([type=password]), dialog:modal:has(.snippet)"))
    dialog.close();
  interrupted = $$("dialog:modal");
  lock = cover();
  const form = $("form", lock.root);
  signingIn(form, signedIn);
  rememberName(user.name);
  const names = recentNames();
  if (names.length > 1) offerNames(lock, form, names)[0].ariaPressed = true;
  form.elements.name.defaultValue = user.name;
  // On a phone, a keyboard that came up by itself would hide the alarms.
  if (matchMedia("(pointer: fine)").matches) form.elements.password.focus({ preventScroll: true });
  showLockedAlarms();
}

function unlock() {
  lock = null;
  uncover();
  check();
}

async function signOut() {
  if (live.link === "signed-out") return location.assign("/sign-in");
  if (!lock) await askWho();
  if (!user.display) leave();
  await call("DELETE", "/api/session");
  if (user.display) await check();
  else location.assign("/sign-in");
}

onClick(badge.root, openSwitch);
onClick($("#sign-out"), signOut);
reportActivity(() => !lock && user.role !== "display");

on("locked", showLock);
on("unlocked", unlock);

// The user also changes from another tab, by an admin's hand, and when a session runs out.
// Asking renews a display's cookie too.
on("ward", every(CHECK_EVERY_S, check));
addEventListener("focus", check);
