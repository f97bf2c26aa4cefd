// The Staff page's form for the wards and sites to which a user, a display or a token is limited.

import { call, list } from "../core/api.js";
import { $, $$, fill, slots, stamp } from "../core/dom.js";
import { onSubmit, openForm } from "../core/forms.js";
import { site } from "../core/site.js";
import { joined } from "../core/words.js";

const form = $("#limits-form");
const view = slots(form);
const key = (name) => name.toLowerCase().split(/\s+/).join(" ");
let known = { wards: [], sites: [] };
let subject, saved;

export async function loadPlaces() {
  const atHub = site.part === "hub";
  const [wards, sites] = await Promise.all([list("/api/wards"), atHub ? list("/api/sites") : []]);
  known = { wards, sites };
}

export const canBeLimited = ({ role }) => role !== "admin" && role !== "officer";
const isKnown = (ward) => known.wards.some((each) => key(each) === key(ward));
// A misspelt ward would leave someone with no alarms, and looking as if all were quiet.
const wardText = (ward) => (isKnown(ward) ? ward : `${ward} (no such ward yet)`);

export function limitsText({ wards, sites }) {
  const names = sites?.map((id) => known.sites.find((each) => each.id === id)?.name);
  const text = joined(wards?.map(wardText).join(", "), names?.join(", "));
  return text && `Only ${text}`;
}

function offer(box, choices) {
  const label = ([value, text, checked]) => {
    const { root } = stamp("limit-choice", { limitName: text });
    Object.assign($("input", root), { value, checked });
    return root;
  };
  box.replaceChildren(...choices.map(label));
}

const ticked = (box) => $$(":checked", box).map((input) => input.value);
const orAll = (chosen) => (chosen.length ? chosen : null);

export function openLimits(user, then) {
  [subject, saved] = [user, then];
  const [wards, sites] = [user.wards ?? [], user.sites ?? []];
  fill(view, { subject: user.name });
  openForm(form);
  const has = (ward) => wards.some((each) => key(each) === key(ward));
  const all = [...known.wards, ...wards.filter((ward) => !isKnown(ward))];
  offer(
    view.wardChoices,
    all.map((ward) => [ward, wardText(ward), has(ward)]),
  );
  offer(
    view.siteChoices,
    known.sites.map(({ id, name }) => [id, name, sites.includes(id)]),
  );
}

onSubmit(form, async ({ another }) => {
  await call("PATCH", `/api/users/${subject.id}`, {
    wards: orAll([...ticked(view.wardChoices), ...(another ? [another] : [])]),
    sites: orAll(ticked(view.siteChoices)),
  });
  await saved();
});
