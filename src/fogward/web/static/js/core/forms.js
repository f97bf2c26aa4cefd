// Forms, dialogs and the passing message that confirms or refuses an action.

import { Refusal, Waiting } from "./api.js";
import { $, $$, setData } from "./dom.js";

const TOAST_MS = 6000;
let toastTimer;

export function toast(text, tone = "ok") {
  const element = $("#toast");
  element.textContent = text;
  setData(element, { tone });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => element.replaceChildren(), TOAST_MS);
}

/** Return a form's fields by name: numbers as numbers, and null where nothing was entered. */
function valuesOf(form) {
  const read = ([name, text]) => {
    const { type } = form.elements.namedItem(name);
    if (type === "password") return [name, text];
    return [name, text.trim() === "" ? null : type === "number" ? Number(text) : text.trim()];
  };
  return Object.fromEntries([...new FormData(form)].map(read));
}

/** Return only what was edited, so that saving does not undo a colleague's change to another field. */
export function changes(values, before) {
  return Object.fromEntries(
    Object.entries(values).filter(([name, value]) => value !== before[name]),
  );
}

/** What an action returns if its dialog has another step. */
export const STAY_OPEN = Symbol("stay open");

/** Send a form with `action`. A refusal is shown in the form, which keeps what was typed. */
export function onSubmit(form, action) {
  form?.addEventListener("submit", async (event) => {
    event.preventDefault();
    // A double tap must not admit a patient twice.
    if (form.ariaBusy) return;
    form.ariaBusy = "true";
    $(".form-error", form).textContent = "";
    try {
      const result = await action(valuesOf(form), event.submitter);
      if (result !== STAY_OPEN) form.closest("dialog")?.close();
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      if (error instanceof Waiting) {
        form.reset();
        form.closest("dialog")?.close();
        toast(error.message, "warn");
      } else $(".form-error", form).textContent = error.message;
    } finally {
      form.ariaBusy = null;
    }
  });
}

/** Open the dialog that holds `form`, with `values` in its fields. */
export function openForm(form, values = {}) {
  form.reset();
  $(".form-error", form).textContent = "";
  for (const field of $$("[name]", form)) {
    if (field.name in values) field.value = values[field.name] ?? "";
  }
  form.closest("dialog").showModal();
}

/** Handle clicks on a control that the page leaves out for roles that may not use it. */
export const onClick = (element, action) => element?.addEventListener("click", action);

document.addEventListener("click", ({ target }) =>
  target.closest("[data-dismiss]")?.closest("dialog").close(),
);

// Any refusal that no form has shown still reaches the user.
addEventListener("unhandledrejection", (event) => {
  if (!(event.reason instanceof Refusal)) return;
  event.preventDefault();
  toast(event.reason.message, event.reason instanceof Waiting ? "warn" : "bad");
});
