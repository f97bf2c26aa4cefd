// Small DOM helpers. Text only ever goes in through textContent, so it stays text.

/** Holds the page while the screen is locked, where its scripts can still find their elements. */
export const parked = new DocumentFragment();

export const $ = (selector, root) =>
  root ? root.querySelector(selector) : ($(selector, document) ?? $(selector, parked));
export const $$ = (selector, root = document) => [...root.querySelectorAll(selector)];

/** Return an element as `root`, with its `data-slot` descendants by name. */
export function slots(root) {
  return Object.fromEntries([
    ["root", root],
    ...$$("[data-slot]", root).map((el) => [el.dataset.slot, el]),
  ]);
}

/** Return the slots of a fresh copy of a <template>, with `texts` filled in. */
export function stamp(templateId, texts = {}) {
  const template = $(`#${templateId}`);
  return fill(slots(document.importNode(template.content.firstElementChild, true)), texts);
}

// A full wall repeats thousands of values each second, and even reading them back from the DOM
// would hold up an alarm. So the setters remember what they wrote, and write only what differs.
const WRITTEN = Symbol("written");

function differs(element, name, value) {
  const written = (element[WRITTEN] ??= {});
  if (written[name] === value) return false;
  written[name] = value;
  return true;
}

export function setText(element, text) {
  if (differs(element, "#text", text ?? "")) element.textContent = text ?? "";
}

export function fill(view, texts) {
  for (const name in texts) setText(view[name], texts[name]);
  return view;
}

/** Set data attributes. Null and false remove one. */
export function setData(element, values) {
  for (const name in values) {
    const value = values[name] ?? false;
    if (!differs(element, name, value)) continue;
    if (value === false) delete element.dataset[name];
    else element.dataset[name] = value;
  }
}

export function svg(tag, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const name in attributes) element.setAttribute(name, attributes[name]);
  element.append(...children);
  return element;
}

/** Return a function that calls `action` when its argument is new, or the last call failed. */
export function whenChanged(action) {
  let last;
  return async (value) => {
    const text = JSON.stringify(value ?? null);
    if (text === last) return;
    last = text;
    try {
      await action(value);
    } catch (error) {
      last = undefined;
      throw error;
    }
  };
}

/** Call `action` with the element's width, now and whenever that changes. */
export function onWidth(element, action) {
  const report = whenChanged((width) => requestAnimationFrame(() => action(width)));
  new ResizeObserver(([entry]) => report(Math.floor(entry.contentRect.width))).observe(element);
}
