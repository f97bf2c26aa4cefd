// The line above a site's pages at the hub: how old its copy is, and what waits.

import { $, fill, setData, slots } from "../core/dom.js";
import { linkIsDown, live, on } from "../core/live.js";
import { now, span, unix } from "../core/time.js";
import { count, joined } from "../core/words.js";

const BEHIND_S = 30;
const line = $("#copy") && slots($("#copy"));

function show() {
  if (!live.copy) return;
  const { age_s: age, behind_s: behind, orders_waiting: waiting } = live.copy;
  const elsewhere = live.copy.sounding_elsewhere;
  const late = behind > BEHIND_S && `readings ${span(behind)} behind`;
  fill(line, {
    age: joined(`The hub’s copy, ${span(age + now() - unix(live.time))} old`, late),
    waiting: waiting ? `${count(waiting, "change")} waiting` : "",
    elsewhere: elsewhere ? `${count(elsewhere, "alarm")} sounding elsewhere` : "",
  });
  setData(line.root, { old: linkIsDown() || Boolean(late) });
}

on("ward down", show);
