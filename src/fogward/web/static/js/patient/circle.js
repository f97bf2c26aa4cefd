// Who is told of this patient's alarms.

import { get, list, loader } from "../core/api.js";
import { $, fill, slots } from "../core/dom.js";
import { live, on } from "../core/live.js";
import { site } from "../core/site.js";
import { every, span } from "../core/time.js";
import { circleShower } from "../messages/circles.js";
import { patientId, patientPath } from "./record.js";

const REFRESH_S = 10;
const panel = slots($("#care-circle"));
const isOwn = (circle) => circle.patient_id !== null;

const load = loader(
  () => Promise.all([list(`${patientPath}/circle`), get("/api/timing")]),
  ([circles, { high, medium }]) => {
    show(circles.filter((circle) => isOwn(circle) || circle.steps.length));
    fill(panel, { pace: `Next after ${span(high.next_s)} if high, ${span(medium.next_s)} if medium` });
  },
);
const show = circleShower(panel.circles, isOwn, load);

if (!site.copy_of) on("ward", every(REFRESH_S, load));
on("ward", () => (panel.alone.hidden = !live.tiles.get(patientId)?.nobody_to_reach));
