// A report that the server renders. It is swapped in place, so that alarms never stop sounding.

import { loader } from "../core/api.js";
import { $ } from "../core/dom.js";
import { onClick } from "../core/forms.js";
import { on } from "../core/live.js";
import { MINUTE } from "../core/time.js";
import "../parts/shell.js";
import { fetchThisPage } from "../parts/this-page.js";

const report = $("#report");
const choices = $("#choices");

function showNewest() {
  const scroller = $(".scrolls", report);
  scroller?.scrollTo(scroller.scrollWidth, 0);
}

const refresh = loader(fetchThisPage, (fresh) => {
  report.replaceChildren(...$("#report", fresh).childNodes);
  showNewest();
});

function choose(choice) {
  const url = new URL(location.href);
  for (const [name, value] of Object.entries(choice)) {
    if (value) url.searchParams.set(name, value);
    else url.searchParams.delete(name);
  }
  history.replaceState(null, "", url);
  return refresh();
}

choices.addEventListener("change", () =>
  choose({ since: null, ...Object.fromEntries(new FormData(choices)) }),
);
onClick(report, ({ target }) => {
  const step = target.closest("button[name=until]");
  if (step) choose({ since: null, until: step.value });
});
// A page may have stood open for hours, and paper is believed.
onClick($("#print"), () => refresh().then(() => print()));
on("reach", refresh);
// Only a report that gives present values ages. A failure is the link's, which has its own alarm.
if ($("[data-keeps-up]")) {
  setInterval(() => document.hidden || refresh().catch(() => {}), MINUTE * 1000);
}
showNewest();
