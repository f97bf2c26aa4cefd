// This gateway's link to its hub and, for an admin, joining, capping and leaving.

import { call, get } from "../core/api.js";
import { $, fill, setData, setText, slots } from "../core/dom.js";
import { onClick, onSubmit, openForm, toast } from "../core/forms.js";
import { ago, when } from "../core/time.js";
import { backlogText } from "../core/words.js";

const HUB = "/api/hub";
const view = $("#uplink") && slots($("#uplink"));
let state = null;

function show(newest) {
  state = newest;
  view.hubFacts.hidden = !state;
  view.alone.hidden = Boolean(state);
  view.hubFault.parentElement.hidden = !state?.fault;
  fill(view, { hubLink: state && (state.linked ? "Linked" : "No link") });
  setData(view.hubLink, { tone: state?.linked ? "ok" : "bad" });
  if ($("#join-hub")) {
    setText($("#join-hub"), state ? "Join again" : "Join a hub");
    $("#join-hub").hidden = Boolean(state?.linked);
    $("#cap-hub").hidden = $("#leave-hub").hidden = !state;
  }
  if (!state) return;
  fill(view, {
    hub: `${state.url}, as ${state.name}`,
    confirmed: state.confirmed ? `${when(state.confirmed)} (${ago(state.confirmed)})` : "never",
    backlog: backlogText(state),
    cap: state.cap_kbit_s ? `${state.cap_kbit_s} kbit/s` : "none",
    hubFault: `No link: ${state.fault}. Monitoring is not affected, and the backlog is kept.`,
  });
}

export async function loadUplink({ checks }) {
  if (view) show(checks.some(({ name }) => name === "Hub") ? await get(HUB) : null);
}

onClick($("#join-hub"), () => openForm($("#join-form"), state ?? {}));
onClick($("#cap-hub"), () => openForm($("#cap-form"), state));
onClick($("#leave-hub"), () => openForm($("#leave-form")));
onSubmit($("#join-form"), async (values) => {
  show(await call("POST", HUB, values));
  toast(`Joined as ${state.name}.`);
});
onSubmit($("#cap-form"), async (values) => show(await call("PATCH", HUB, values)));
onSubmit($("#leave-form"), async () => {
  await call("DELETE", HUB);
  show(null);
  toast("This gateway no longer syncs. Have it revoked at the hub, or it will alarm there.");
});
