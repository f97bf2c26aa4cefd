// The audit log, with a button that verifies it.

import { post } from "../core/api.js";
import { $ } from "../core/dom.js";
import { onClick } from "../core/forms.js";
import "./report.js";

const MOST_SHOWN = 20;
const verdict = $("#verdict");
$("#report").before(verdict);

function line(text, tone) {
  const paragraph = Object.assign(document.createElement("p"), { textContent: text });
  if (tone) Object.assign(paragraph, { className: "chip" }).dataset.tone = tone;
  return paragraph;
}

onClick($("#verify"), async () => {
  verdict.replaceChildren(line("Checking every entry…"));
  const { whole, logs } = await post("/api/audit/verify").finally(() => verdict.replaceChildren());
  const entries = logs.reduce((sum, log) => sum + log.entries, 0).toLocaleString();
  const flaws = logs.flatMap(({ name, flaws }) =>
    flaws.map(({ kind, entry, detail }) => `${name}: ${entry.slice(0, 16)} was ${kind}: ${detail}.`),
  );
  verdict.replaceChildren(
    whole
      ? line(`The log is whole: ${entries} entries checked.`, "ok")
      : line(`The log is not whole: ${flaws.length} found among ${entries} entries.`, "bad"),
    ...flaws.slice(0, MOST_SHOWN).map((flaw) => line(flaw)),
  );
});
