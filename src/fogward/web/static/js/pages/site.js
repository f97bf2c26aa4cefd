// One site at the hub: how it stands, and the changes that wait for it.

import { get, list, post } from "../core/api.js";
import { $, fill, setData, slots } from "../core/dom.js";
import { onClick, onSubmit, openForm, toast } from "../core/forms.js";
import { on, watchSite } from "../core/live.js";
import { ago, every, when } from "../core/time.js";
import { joined, label, sentence } from "../core/words.js";
import { offerInvitation } from "../hub/invite.js";
import { showStanding } from "../hub/standing.js";
import { showAlarms } from "../parts/alarm-list.js";
import "../parts/shell.js";
import { table } from "../parts/table.js";

const { siteId } = $("#site").dataset;
const path = `/api/sites/${siteId}`;
const page = slots($("main"));
let site;

const PARTS = { care: "Change the care plan", notes: "A note", record: "A record entry" };

function whatOf({ method, path }) {
  const [, , kind, , part, measure] = path.split("/");
  if (kind === "alarms") return `${sentence(part)} an alarm`;
  if (part === "limits") return `${method === "PUT" ? "Set" : "Reset"} limits: ${label(measure)}`;
  return PARTS[part] ?? "Change details";
}

const valuesOf = ({ body }) =>
  Object.entries(JSON.parse(body || "{}")).map(
    ([name, value]) =>
      `${sentence(name)}: ${typeof value === "string" ? value : JSON.stringify(value)}`,
  );

const showOrders = table($("#orders"), "order-row", (view, order) => {
  view.patient.href = `/patients/${order.patient_id}`;
  fill(view, {
    what: whatOf(order),
    values: joined(...valuesOf(order)),
    patient: order.patient,
    by: order.by.name,
    made: ago(order.time),
  });
});

const showFaults = table($("#faults"), "fault-row", (view, { name, detail }) =>
  fill(view, { name, detail }),
);

async function load() {
  const [standing, orders] = await Promise.all([get(path), list(`${path}/orders`)]);
  site = standing;
  showStanding(page, site);
  fill(page, {
    patients: site.patients,
    gateway: joined(site.version && `fogward ${site.version}`, site.zone),
    joined: when(site.joined),
    said: site.live ? "" : "Not known while it is out of touch.",
  });
  showFaults(site.faults.map((fault) => ({ id: fault.name, ...fault })));
  showOrders(orders);
  setData($("#alarms"), { unknown: !site.live });
  $("#revoke")?.toggleAttribute("hidden", site.revoked);
}

onClick($("#revoke"), () => openForm($("#revoke-form")));
onSubmit($("#revoke-form"), async () => {
  await post(`${path}/revoke`);
  toast(`${site.name} can no longer reach this hub.`);
  await load();
});
offerInvitation($("h1").textContent);
watchSite(siteId);
showAlarms($("#alarms"), (alarm) => alarm.site_id === siteId);
on("ward", every(2, load));
on("down", () => site && showStanding(page, site));
