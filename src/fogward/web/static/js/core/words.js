// How measures, patients and alarms are named on screen.

import { site } from "./site.js";
import { span } from "./time.js";

const SHORT = {
  heart_rate: "HR",
  pulse_rate: "Pulse",
  resp_rate: "Resp",
  spo2: "SpO₂",
  systolic: "BP",
  temperature: "Temp",
  consciousness: "ACVPU",
  on_oxygen: "O₂",
};

export const MARKS = { high: "!!!", medium: "!!", low: "!" };

/** Turn an identifier into words, so that kinds this file has never heard of still read well. */
export const sentence = (name) => name.charAt(0).toUpperCase() + name.slice(1).replaceAll("_", " ");
export const joined = (...parts) => parts.filter(Boolean).join(" · ");
export const alphabetically = new Intl.Collator("en", { numeric: true }).compare;
export const count = (n, noun) => `${n} ${noun}${n === 1 ? "" : "s"}`;

const typeset = (text) => text.replace("O2", "O₂");

export const alarmTitle = ({ kind }) => typeset(site.alarm_titles[kind] ?? sentence(kind));
export const measureNamed = (name) => site.measures[name] ?? site.other_measures[name];
export const label = (measure) => typeset(measureNamed(measure)?.label ?? sentence(measure));
export const shortLabel = (measure) => SHORT[measure] ?? label(measure);

export function valueText(measure, value) {
  if (typeof value === "boolean") return value ? "Yes" : "No";
  return typeof value === "number" ? value.toFixed(measureNamed(measure)?.decimals ?? 0) : value;
}

export const bedName = (bed) => (!bed ? "No bed" : /^\d/.test(bed) ? `Bed ${bed}` : bed);
export const bedAndName = (patient) => joined(bedName(patient.bed), patient.name);

export function ageText(years) {
  if (years === null) return "age unknown";
  if (years >= 2) return `${Math.floor(years)} y`;
  return years >= 1 / 6 ? `${Math.floor(years * 12)} mo` : `${Math.round(years * 365.25)} d`;
}

export const scoreText = (score) =>
  score.missing.length ? `at least ${score.total}` : `${score.total}`;

export const backlogText = ({ backlog_rows: rows, behind_s: behind }) =>
  rows ? `${rows.toLocaleString("en")} ${rows === 1 ? "row" : "rows"}, ${span(behind)} behind` : "none";

export function bytes(size) {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(size, 1)) / 3));
  return `${Number((size / 1000 ** power).toPrecision(3))} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}
