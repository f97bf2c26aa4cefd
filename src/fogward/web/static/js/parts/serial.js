// Serial ports: what each is read as, and giving one to a device.

import { call, list, loader, Refusal } from "../core/api.js";
import { $, fill, setData, slots } from "../core/dom.js";
import { onClick, onSubmit, openForm, toast } from "../core/forms.js";
import { linkIsDown, live, on } from "../core/live.js";
import { ago, every } from "../core/time.js";
import { alphabetically, bedAndName, count, joined } from "../core/words.js";
import { setOptions, table } from "./table.js";

const LINKS = "/api/serial/links";
const STATES = {
  reading: ["Reading", "ok"],
  no_signal: ["No signal", "warn"],
  asking: ["Needs a setting", "warn"],
  refusing: ["Not understood", "bad"],
  listening: ["Listening", "warn"],
  closed: ["Closed", "bad"],
};
const SIGNALS = { ecg: "ECG", ppg: "PPG", motion: "motion" };
const FOLLOWS = {
  board: "This board is known by its serial number, in any USB socket.",
  socket: "This board has no serial number, so it is known by its USB socket. Label that socket.",
  nothing: "This name may go to another board when boards are plugged in again.",
};
const form = $("#serial-form");
let links = [];
let ports = [];
let chosen;

const show = table(
  $("#serial"),
  "serial-row",
  (view, link) => {
    const [state, tone] = linkIsDown() ? ["Not live", "warn"] : STATES[link.state];
    const rates = Object.entries(link.rates).map(([name, hz]) => `${SIGNALS[name]} ${hz} Hz`);
    fill(view, {
      name: link.name,
      port: link.port,
      state,
      detail: link.state === "reading" ? null : link.detail,
      sketch: link.sketch ?? "not known",
      rates: joined(link.baud_now && `${link.baud_now} baud`, ...rates),
      line: link.last_line,
      heard: link.last_heard ? ago(link.last_heard) : "none yet",
    });
    setData(view.state, { tone });
  },
  (view, current) => onClick(view.edit, () => open(current())),
);

const load = loader(
  async () => {
    const found = await list(LINKS);
    return [found, found.length ? await list("/api/devices") : []];
  },
  ([found, devices]) => {
    const names = new Map(devices.map((device) => [device.id, device.name]));
    links = found.map((link) => ({ ...link, name: names.get(link.device_id) }));
    show(links.sort((a, b) => alphabetically(a.name, b.name)));
    const unread = links.filter((link) => link.state !== "reading").length;
    const gist = joined(count(links.length, "port"), unread && `${unread} not reading`);
    fill(slots($("#serial summary")), { gist: links.length ? gist : "None" });
  },
);

/** Two ports' names differ only near their ends. */
const ending = (path) => path.replace(/-if00|-port0$/g, "").replace(/^.{2,}(.{16})$/, "…$1");

function whose({ name, patient_id: id }) {
  return joined(name, live.tiles.has(id) && bedAndName(live.tiles.get(id)));
}

function explainPort() {
  const port = ports.find(({ path }) => path === form.port.value);
  fill(slots(form), { follows: FOLLOWS[port?.follows] });
}

async function open(link) {
  const [free, devices] = await Promise.all([list("/api/serial/ports"), list("/api/devices")]);
  const taken = new Set(links.filter(({ id }) => id !== link?.id).map((other) => other.device_id));
  const usable = devices.filter(({ id, retired, shared }) => !(retired || shared || taken.has(id)));
  if (!link && !free.length) throw new Refusal("No free port was found. Plug the board in first.");
  if (!usable.length) throw new Refusal("Add a device for the board first.");
  [chosen, ports] = [link, free];
  setOptions(form.port, [
    link ? [link.port, ending(link.port)] : ["", "Choose…"],
    ...free.map(({ path, description }) => [path, joined(description, ending(path))]),
  ]);
  usable.sort((a, b) => alphabetically(a.name, b.name));
  setOptions(form.device_id, [["", "Choose…"], ...usable.map((each) => [each.id, whose(each)])]);
  const view = fill(slots(form), { subject: link?.last_line && `Last line: ${link.last_line}` });
  view.reset.hidden = !link;
  openForm(form, link);
  explainPort();
}

form.port.addEventListener("change", explainPort);
onClick($("#serial-add"), () => open());
onSubmit(form, async (values, button) => {
  const leaving = button?.value === "reset";
  if (leaving) await call("DELETE", `${LINKS}/${chosen.id}`);
  else if (chosen) await call("PUT", `${LINKS}/${chosen.id}`, values);
  else await call("POST", LINKS, values);
  toast(leaving ? "Disconnected." : "Saved.");
  load();
});
on("ward", every(2, load));
