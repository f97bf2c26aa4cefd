// The list of patients, and admission.

import { list, loader, post } from "../core/api.js";
import { $, fill, setData, slots, whenChanged } from "../core/dom.js";
import { onClick, onSubmit, openForm } from "../core/forms.js";
import { linkIsDown, live, on } from "../core/live.js";
import { when } from "../core/time.js";
import { MARKS, ageText, alarmTitle, joined, scoreText } from "../core/words.js";
import { foremost } from "../parts/alarm-state.js";
import { suggestBeds } from "../parts/beds.js";
import { flagShower, standbyText } from "../parts/flags.js";
import { allFlagsOf, answersTo, inOrder, placeText } from "../parts/identity.js";
import { openReadmission } from "../parts/readmit.js";
import "../parts/record-import.js";
import { isMine } from "../parts/scope.js";
import "../parts/shell.js";
import { warnOfSimilar } from "../parts/similar.js";
import { table } from "../parts/table.js";

const MOST_ROWS = 300;
const filter = $("#filter");
let patients = null;

const showRows = table($("#patients"), "patient-row", (view, patient) => {
  const tile = live.tiles.get(patient.id);
  const alarm = foremost(live.alarms.filter((one) => one.patient_id === patient.id));
  view.name.href = `/patients/${patient.id}`;
  setData(view.alarm, { priority: alarm?.priority });
  view.showFlags ??= flagShower(view.flags);
  view.showFlags({ ...allFlagsOf(tile), standby: tile?.standby && standbyText(tile.standby) });
  fill(view, {
    bed: patient.discharged ? "Discharged" : placeText(patient),
    name: patient.name,
    about: joined(tile && ageText(tile.age), patient.sex),
    record: patient.record_number,
    stay: when(patient.admitted) + (patient.discharged ? ` to ${when(patient.discharged)}` : ""),
    score: tile?.news2 && (linkIsDown() ? "not live" : scoreText(tile.news2)),
    alarm: alarm && `${MARKS[alarm.priority]} ${alarmTitle(alarm)}`,
  });
});

const onlyMine = () => filter.state.value === "mine";

function show() {
  if (!patients) return;
  const found = patients.filter(
    (one) => answersTo(one, filter.search.value) && (!onlyMine() || isMine(one)),
  );
  showRows(found.slice(0, MOST_ROWS));
  $("#more").hidden = found.length <= MOST_ROWS;
}

const load = loader(
  () => list("/api/patients", { state: onlyMine() ? "admitted" : filter.state.value }),
  (items) => {
    patients = items.sort(inOrder);
    show();
  },
);
const loadFor = whenChanged(load);

on("ward", () =>
  loadFor([...live.tiles.values()].map((t) => [t.id, t.name, t.ward, t.bed, t.carers]).sort()),
);
on("alarms", show);
filter.addEventListener("input", ({ target }) => (target.name === "state" ? load() : show()));
filter.addEventListener("submit", (event) => event.preventDefault());

const form = $("#admit-form");
const unknown = form && slots(form).reset;
const open = ({ id }) => location.assign(`/patients/${id}`);

function readmit(patient) {
  form.closest("dialog").close();
  openReadmission(patient, { ward: form.ward.value, bed: form.bed.value }, open);
}

const checkSimilar = warnOfSimilar(form, (patient) =>
  patient.discharged ? ["Readmit", () => readmit(patient)] : ["Open", () => open(patient)],
);

function startAdmitting() {
  openForm(form);
  unknown.hidden = false;
  suggestBeds(form);
}

onClick($("#admit"), startAdmitting);
form?.addEventListener("input", () => (unknown.hidden = form.elements.name.value.trim() !== ""));
onSubmit(form, async (values, button) => {
  await checkSimilar();
  open(await post("/api/patients", { ...values, unidentified: button === unknown }));
});
if (form && location.hash === "#admit-patient") {
  history.replaceState(null, "", location.pathname + location.search);
  startAdmitting();
}
