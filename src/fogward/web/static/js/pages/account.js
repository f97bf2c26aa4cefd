// One's own ways of signing in, and the screens that one is signed in on.

import { call, get, loader, post } from "../core/api.js";
import { $, fill, setData, slots } from "../core/dom.js";
import { onClick, onSubmit, openForm, toast } from "../core/forms.js";
import { on } from "../core/live.js";
import { ago, dateOf, every } from "../core/time.js";
import { joined, sentence } from "../core/words.js";
import "../district/frame.js";
import { offerCopy } from "../parts/copy.js";
import { changePassword } from "../parts/own-password.js";
import { addPasskey } from "../parts/passkeys.js";
import { qrCode } from "../parts/qr.js";
import { sessionList } from "../parts/sessions.js";
import { codeBody, signingIn } from "../parts/signing-in.js";
import { setOptions, table } from "../parts/table.js";

const FEW_CODES = 3;
const page = slots($("#factors"));
const recovery = slots($("#recovery"));
const app = slots($("#app-form"));
const loadSessions = sessionList("/api/account/sessions", false);
let account;
let ticket;
let removing;
let afterProof;

const hasFactor = () => account.app || Boolean(account.number) || account.passkeys.length > 0;

function open(id, subject, values) {
  fill(slots($(id)), { subject });
  openForm($(id), values);
}

/** Run `action` once the user has lately shown who they are. */
async function proved(action) {
  await load();
  if (account.fresh) return action();
  afterProof = action;
  open("#again-form", "Alarms go on sounding.", { name: account.name });
  $("#again-form").elements.password.focus();
}

async function changed(news, reply) {
  await load();
  toast(news);
  if (!reply?.recovery_codes.length) return;
  fill(recovery, { text: reply.recovery_codes.join("\n"), copy: "Copy" });
  recovery.root.showModal();
}

const askToRemove = (id, name) =>
  proved(() => {
    removing = id;
    open("#remove-form", name);
  });

async function setUpApp() {
  const offer = await post("/api/account/app");
  ticket = offer.ticket;
  app.qr.replaceChildren(qrCode(offer.qr));
  fill(app, { text: offer.secret.match(/.{4}/g).join(" "), copy: "Copy" });
  open("#app-form");
}

function askForNumber() {
  const choices = account.channels.map(({ id, name }) => [id, name]);
  setOptions($("#number-form").elements.channel_id, choices);
  open("#number-form");
}

const showPasskeys = table(
  $("#passkeys"),
  "passkey-row",
  (view, key) =>
    fill(view, {
      name: key.name,
      about: joined(`Added ${dateOf(key.added)}`, `works at ${key.host}`),
      used: key.used ? ago(key.used) : "never",
    }),
  (view, key) => onClick(view.remove, () => askToRemove(key().id, key().name)),
);

function showCode(key, state, tone, about, button, enabled = true) {
  fill(page, { [`${key}State`]: state, [`${key}About`]: about, [`${key}Button`]: button });
  setData(page[`${key}State`], { tone });
  page[`${key}Button`].disabled = !enabled;
}

function showText({ number, channels, channel_id, factors_lost }) {
  const channel = channels.find(({ id }) => id === channel_id);
  if (channel) return showCode("text", "On", "ok", `${number}, by ${channel.name}`, "Remove");
  if (number) return showCode("text", "Broken", "bad", "Its channel was removed.", "Remove");
  const about = channels.length ? "A code to your phone." : "No SMS channel has been set up.";
  showCode("text", "Off", "quiet", about, "Set up", channels.length > 0 && !factors_lost);
}

function show(newest) {
  account = newest;
  const { passkey_advice: advice, recovery_codes: left } = account;
  page.root.hidden = false;
  page.mustAdd.hidden = !account.needs_factor || hasFactor() || account.factors_lost;
  page.mustReset.hidden = !account.factors_lost;
  page.mustGive.hidden = !account.needs_factor || !hasFactor();
  page.adviceBox.hidden = !advice;
  page.addPasskey.disabled = Boolean(advice) || account.factors_lost;
  fill(page, { advice: advice && `${sentence(advice)}.` });
  showPasskeys(account.passkeys);
  const [state, tone, button] = account.app ? ["On", "ok", "Remove"] : ["Off", "quiet", "Set up"];
  showCode("app", state, tone, "Works with no signal.", button, !account.factors_lost);
  showText(account);
  if (!hasFactor())
    return showCode("recovery", "None", "quiet", "They come with your first factor.", "Renew", false);
  const few = left <= FEW_CODES;
  showCode("recovery", `${left} left`, few ? "warn" : "ok", "For a lost phone.", "Renew");
}

const loadAccount = loader(() => get("/api/account"), show);
const load = () => Promise.all([loadAccount(), loadSessions()]);
const confirm = (news) => async (values) =>
  changed(news, await post("/api/account/confirm", codeBody(ticket, values.code)));

signingIn($("#again-form"), async (session) => {
  const same = session.name === account.name;
  await load();
  if (same) await afterProof();
});
onSubmit($("#new-password-form"), (values) => changePassword(values).then(load));
onSubmit($("#passkey-form"), async ({ name }) =>
  changed("The passkey is added.", await addPasskey(name)),
);
onSubmit($("#app-form"), confirm("The app is set up."));
onSubmit($("#texted-form"), confirm("Codes can now be texted to you."));
onSubmit($("#number-form"), async (values) => {
  ({ ticket } = await post("/api/account/text", values));
  open("#texted-form", `Sent to ${values.number}`);
});
onSubmit($("#remove-form"), async () => {
  await call("DELETE", `/api/account/factors/${removing}`);
  await changed("Removed.");
});
onSubmit($("#renew-form"), async () =>
  changed("The old codes no longer work.", await post("/api/account/recovery")),
);

onClick($("#change-password"), () => open("#new-password-form", account?.name));
onClick(page.giveNow, () => proved(() => {}));
onClick(page.addPasskey, () => proved(() => open("#passkey-form")));
onClick(page.appButton, () =>
  account.app ? askToRemove("app", "Authenticator app") : proved(setUpApp),
);
onClick(page.textButton, () =>
  account.number ? askToRemove("text", `Texts to ${account.number}`) : proved(askForNumber),
);
onClick(page.recoveryButton, () => proved(() => open("#renew-form")));

// No secret stays in the page once its dialog has closed.
recovery.root.addEventListener("close", () => fill(recovery, { text: "" }));
app.root.closest("dialog").addEventListener("close", () => fill(app, { text: "" }).qr.replaceChildren());
for (const form of [$("#again-form"), $("#new-password-form")])
  form.closest("dialog").addEventListener("close", () => form.reset());
offerCopy(recovery);
offerCopy(app);
on("ward", every(5, load));
load();
