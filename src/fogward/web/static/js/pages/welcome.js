// The one-time link. Its secret is in the fragment, which browsers keep out of logs and referrers.

import { Refusal, post } from "../core/api.js";
import { $, fill, slots } from "../core/dom.js";
import { onClick } from "../core/forms.js";
import { signingIn, startOf } from "../parts/signing-in.js";

const NEEDS_AN_ADMIN = 409;
const NEEDS_A_PASSWORD = 422;
const page = slots($("main"));

const enter = (account) =>
  post("/api/session/link", { secret: location.hash.slice(1), ...account });

function choosePassword({ name, password, again }) {
  if (password !== again) throw new Refusal("The two passwords differ.");
  return enter({ name, password });
}

const goOn = signingIn(page.form, (session) => location.replace(startOf(session)), choosePassword);
// By the second step the link is spent, and the new password is in force.
onClick(page.startAgain, () => location.replace("/sign-in"));

// Pasting another link over this one changes only the fragment, which loads nothing by itself.
addEventListener("hashchange", () => location.reload());

function admitted(reply) {
  page.waiting.hidden = Boolean(reply.ticket);
  page.form.hidden = !reply.ticket;
  fill(page, { submit: "Sign in" });
  return goOn(reply);
}

enter().then(admitted, (refusal) => {
  page.waiting.hidden = true;
  if (refusal.status === NEEDS_A_PASSWORD) {
    page.naming.remove();
    fill(page, { task: `${refusal.message}.`, submit: "Save and sign in" });
  }
  const usable = [NEEDS_AN_ADMIN, NEEDS_A_PASSWORD].includes(refusal.status);
  page[usable ? "form" : "refused"].hidden = false;
  fill(page, { why: refusal.message });
  $("input").focus();
});
