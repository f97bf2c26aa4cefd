// The gateway's own health.

import { get } from "../core/api.js";
import { $, fill, setData, slots } from "../core/dom.js";
import { on } from "../core/live.js";
import { ago, every, span, unix, when } from "../core/time.js";
import { count, sentence } from "../core/words.js";
import { showAlarms } from "../parts/alarm-list.js";
import { loadBackups } from "../parts/backups.js";
import "../parts/shell.js";
import { showStorage } from "../parts/storage.js";
import { table } from "../parts/table.js";
import { loadUplink } from "../parts/uplink.js";

const page = slots($("main"));
let status;

const showChecks = table($("#checks"), "check-row", (view, check) => {
  const name = /^(http|mqtt)$/i.test(check.name) ? check.name.toUpperCase() : sentence(check.name);
  fill(view, { name, state: check.ok ? "Working" : "Failing", detail: check.detail });
  setData(view.state, { tone: check.ok ? "ok" : "bad" });
});

function showVerdict(verdict, tone) {
  fill(page, { verdict, checked: status && `Checked ${ago(status.time)}` });
  setData(page.verdict, { tone });
}

async function load() {
  status = await get("/api/status");
  const failing = status.checks.filter((check) => !check.ok).length;
  showVerdict(
    failing ? `${count(failing, "check")} failing` : "Everything is working",
    failing ? "bad" : "ok",
  );
  showChecks(status.checks.map((check) => ({ id: check.name, ...check })));
  fill(page, {
    patients: status.patients,
    devices: status.devices,
    connections: status.mqtt_connections,
    rate: status.messages_per_s.toFixed(status.messages_per_s < 10 ? 1 : 0),
    version: status.version,
    started: `${when(status.started)} (${span(unix(status.time) - unix(status.started))})`,
    zone: status.zone,
    siteId: status.site_id,
    mqtt: status.mqtt.join(", ") || "off",
  });
  showStorage(status);
  await Promise.all([loadBackups(status), loadUplink(status)]);
}

showAlarms($("#alarms"), (alarm) => !alarm.patient_id && !alarm.site_id);
on("ward", every(2, load));
on("down", () => showVerdict("The gateway is out of reach", "bad"));
