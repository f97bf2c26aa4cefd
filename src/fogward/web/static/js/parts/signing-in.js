// Takes a form through the steps of signing in, wherever it is: a page, a dialog or the lock.

import { Refusal, post } from "../core/api.js";
import { $, fill, slots } from "../core/dom.js";
import { STAY_OPEN, onClick, onSubmit } from "../core/forms.js";
import { site } from "../core/site.js";
import { signInByPasskey } from "./passkeys.js";
import { rememberName } from "./recent-names.js";

const WAYS = {
  passkey: "use your passkey",
  app: "enter the code from your authenticator app",
  text: "have a code texted to you",
};

/** With this device's time, the gateway can tell when its own clock is why a code is wrong. */
export const codeBody = (ticket, code) => ({ ticket, code, time: Date.now() / 1000 });

/** Where a new session starts. */
export const startOf = (session) => (session.needs_factor ? "/account" : "/");

/**
 * Drive a form that holds the `first_step` and `second_step` macros, and call `done(session)`.
 * Return a function that goes on from the gateway's reply to a first step.
 */
export function signingIn(form, done, first = (values) => post("/api/session", values)) {
  const view = slots(form);
  let ticket = null;

  function showStep(reply) {
    ticket = reply?.ticket ?? null;
    view.firstStep.hidden = view.firstStep.disabled = Boolean(ticket);
    view.secondStep.hidden = view.secondStep.disabled = !ticket;
    for (const field of form.querySelectorAll("[type=password], [name=code]")) field.value = "";
    if (!ticket) return;
    const ways = reply.methods.map((method) => WAYS[method]).filter(Boolean);
    fill(view, { secondTask: `One more step: ${ways.join(", or ")}.` });
    view.passkeyAfter.hidden = !reply.methods.includes("passkey");
    view.textMe.hidden = !reply.methods.includes("text");
    view.textMe.parentElement.hidden = view.passkeyAfter.hidden && view.textMe.hidden;
    form.elements.code.focus();
  }

  async function goOn(reply) {
    if (reply.ticket) {
      showStep(reply);
      return STAY_OPEN;
    }
    site.csrf = reply.csrf_token;
    if (reply.role !== "display") rememberName(reply.name);
    await done(reply);
    showStep(null);
  }

  /** These buttons need none of the fields, so they do not send the form. */
  function aside(button, action) {
    onClick(button, async () => {
      const error = $(".form-error", form);
      error.textContent = "";
      button.disabled = true;
      try {
        if ((await action()) !== STAY_OPEN) form.closest("dialog")?.close();
      } catch (refusal) {
        if (!(refusal instanceof Refusal)) throw refusal;
        error.textContent = refusal.message;
      } finally {
        button.disabled = false;
      }
    });
  }

  onSubmit(form, async (values) =>
    goOn(await (ticket ? post("/api/session/code", codeBody(ticket, values.code)) : first(values))),
  );
  aside(view.passkeyAlone, async () => goOn(await signInByPasskey()));
  aside(view.passkeyAfter, async () => goOn(await signInByPasskey(ticket)));
  aside(view.textMe, async () => {
    await post("/api/session/text", { ticket });
    fill(view, { secondTask: "A code is on its way to your phone. Enter it here." });
    form.elements.code.focus();
    return STAY_OPEN;
  });
  onClick(view.startAgain, () => form.reset());
  form.addEventListener("reset", () => {
    $(".form-error", form).textContent = "";
    showStep(null);
  });
  return goOn;
}
