// The bridge to a site's own broker: connecting to it, and mapping its fields by picking them.

import { call, get, list, loader, post } from "../core/api.js";
import { $, fill, setData, slots, stamp } from "../core/dom.js";
import { onClick, onSubmit, openForm, toast } from "../core/forms.js";
import { on } from "../core/live.js";
import { SteadyList } from "../core/steady-list.js";
import { ago, every, when } from "../core/time.js";
import { alphabetically, count, joined } from "../core/words.js";
import { setOptions, table } from "../parts/table.js";

const BRIDGE = "/api/bridge";
const TOPICS_SHOWN = 50;
const NEW_DEVICE = "new";
const PURPOSE = "Read Zigbee2MQTT, ESPHome and Tasmota sensors from a broker that the site runs.";

const panel = slots($("#bridge"));
const forms = {
  broker: $("#bridge-form"),
  map: $("#bridge-map-form"),
  unmap: $("#bridge-unmap-form"),
  off: $("#bridge-off-form"),
};
let [broker, chosen] = [];
let [mappings, devices, targets] = [[], [], []];

const targetOf = (measure) => targets.find((target) => target.measure === measure);
const labelOf = ({ measure, label }) => (measure === "temperature" ? "Body temperature" : label);

function lastText({ last, retained }) {
  if (retained) return "only the broker's old copy";
  return last ? ago(last) : "none yet";
}

const showMappings = table(
  panel.mapped,
  "bridge-mapping-row",
  (view, mapping) => {
    const device = devices.find(({ id }) => id === mapping.device_id);
    fill(view, {
      topic: mapping.topic,
      field: mapping.field,
      measure: joined(labelOf(targetOf(mapping.measure)), mapping.unit),
      device: joined(device?.name, device?.retired && "retired"),
      last: lastText(mapping),
      fault: mapping.fault,
    });
  },
  (view, current) =>
    onClick(view.remove, () => {
      chosen = current();
      fill(slots(forms.unmap), { subject: joined(chosen.topic, chosen.field) });
      openForm(forms.unmap);
    }),
);

function fieldButton(field) {
  const view = stamp("bridge-field");
  onClick(view.root, () => pick(field));
  const update = (newest) => {
    field = newest;
    const taken = mappings.some((each) => each.topic === field.topic && each.field === field.field);
    const age = field.seen ? ago(field.seen) : "age unknown";
    fill(view, {
      name: joined(field.field || "value", taken && "mapped"),
      value: joined(`${field.value ?? "no value"}${field.unit ? ` °${field.unit}` : ""}`, age),
    });
    view.root.disabled = taken;
    setData(view.root, { likely: Boolean(field.suggestion) });
  };
  return { root: view.root, update };
}

const showTopics = table(panel.offered, "bridge-topic-row", (view, { topic, timed, fields }) => {
  fill(view, { topic, timed: timed ? "has its own time" : "timed by arrival" });
  view.list ??= new SteadyList(view.fields, fieldButton);
  view.list.show(fields.map((field) => ({ ...field, id: field.field, topic })));
});

function pick(field) {
  chosen = field;
  const inService = devices.filter((device) => !device.retired).map(({ id, name }) => [id, name]);
  setOptions(forms.map.measure, [["", "Choose"], ...targets.map((t) => [t.measure, labelOf(t)])]);
  setOptions(forms.map.device_id, [
    [NEW_DEVICE, "A new device"],
    ...inService.sort((a, b) => alphabetically(a[1], b[1])),
  ]);
  fill(slots(forms.map), { subject: joined(field.topic, field.field) });
  const sibling = mappings.find(
    (each) => each.topic === field.topic && inService.some(([id]) => id === each.device_id),
  );
  openForm(forms.map, { measure: field.suggestion, device_id: sibling?.device_id ?? NEW_DEVICE });
  followMeasure();
}

function followMeasure() {
  const { measure, unit, on_body: onBody } = forms.map;
  const all = targetOf(measure.value)?.units ?? [];
  const stated = all.filter((each) => each === `°${chosen.unit}`);
  const units = stated.length ? stated : all;
  setOptions(
    unit,
    units.map((each) => [each, each]),
  );
  unit.closest("label").hidden = !units.length;
  onBody.required = measure.value === "temperature";
  onBody.closest("label").hidden = !onBody.required;
}

const followTls = () => (panel.authority.hidden = forms.broker.tls.value !== "true");

async function fetchAll() {
  const bridge = await get(BRIDGE);
  if (!panel.root.open) return { bridge };
  const search = { containing: panel.search.value.trim(), limit: TOPICS_SHOWN };
  const lists = await Promise.all([
    list(`${BRIDGE}/mappings`),
    list("/api/devices"),
    targets.length ? targets : list(`${BRIDGE}/measures`),
    list(`${BRIDGE}/topics`, search),
  ]);
  return { bridge, lists };
}

const load = loader(fetchAll, ({ bridge, lists }) => {
  const { state, ok, detail, looking_until: until } = bridge;
  const words = { off: "", connecting: "Connecting" }[state] ?? (ok ? "Connected" : "Failing");
  broker = bridge.broker;
  fill(panel, {
    gist: broker ? joined(words, broker.host) : "Zigbee2MQTT, ESPHome, Tasmota",
    state: words,
    detail: !broker ? PURPOSE : ok ? `${broker.host}, port ${broker.port}` : detail,
    edit: broker ? "Edit" : "Connect a broker",
    looking: until && `Listening until ${when(until)}`,
  });
  setData(panel.state, { tone: state === "connecting" ? "warn" : ok ? "ok" : "bad" });
  panel.disconnect.hidden = panel.offered.hidden = !broker;
  panel.look.hidden = Boolean(until);
  if (!lists) return;
  [mappings, devices, targets] = lists;
  const topics = lists.at(-1);
  panel.mapped.hidden = !broker && !mappings.length;
  if (topics.length === TOPICS_SHOWN)
    fill(panel, { looking: `The first ${count(TOPICS_SHOWN, "topic")}. Search for others.` });
  showMappings(mappings);
  showTopics(topics.map((each) => ({ ...each, id: each.topic })));
});

onClick(panel.edit, () => {
  openForm(forms.broker, broker ?? {});
  forms.broker.password.placeholder = broker?.has_password ? "Unchanged" : "";
  followTls();
});
onClick(panel.disconnect, () => openForm(forms.off));
onClick(panel.look, () => post(`${BRIDGE}/look`).then(load));
onSubmit(forms.broker, async ({ password, tls, ca, ...values }) => {
  const secure = tls === "true";
  const body = { ...values, tls: secure, ca: secure ? ca : null };
  await call("PUT", BRIDGE, password ? { ...body, password } : body);
  forms.broker.reset();
  load();
});
onSubmit(forms.map, async ({ on_body: onBody, ...values }) => {
  const { topic, field } = chosen;
  if (values.device_id === NEW_DEVICE) {
    const { id, name } = await post("/api/devices", { name: topic.slice(-200) });
    // If the mapping is refused, the next try must not make another.
    forms.map.device_id.add(new Option(name, id, false, true));
    values.device_id = id;
  }
  await post(`${BRIDGE}/mappings`, { ...values, topic, field, on_body: Boolean(onBody) });
  toast("Mapped. It is read from the sensor's next message.");
  load();
});
onSubmit(forms.unmap, () => call("DELETE", `${BRIDGE}/mappings/${chosen.id}`).then(load));
onSubmit(forms.off, () => call("DELETE", BRIDGE).then(load));
forms.broker.tls.addEventListener("change", followTls);
forms.map.measure.addEventListener("change", followMeasure);
panel.search.addEventListener("input", load);
panel.root.addEventListener("toggle", load);
on("ward", every(2, load));
