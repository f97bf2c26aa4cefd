// Where the patient was last, and their track over the trends' period. There is no map under it.

import { get, loader } from "../core/api.js";
import { $, fill, onWidth, slots, svg } from "../core/dom.js";
import { on } from "../core/live.js";
import { ago, iso, when } from "../core/time.js";
import { patientPath } from "./record.js";

const FORBIDDEN = 403;
const METRES_A_DEGREE = 111_200;
const [HEIGHT, MARGIN] = [220, 28];
/** A receiver that stands still wanders by tens of metres, which must not fill the plot. */
const LEAST_M = 100;

const degrees = (value, sides) => `${Math.abs(value).toFixed(5)}° ${sides[+(value < 0)]}`;

/** Return each fix in metres east and south of the last. */
function metres(track) {
  const last = track.at(-1);
  const east = METRES_A_DEGREE * Math.cos((last.latitude * Math.PI) / 180);
  return track.map(({ latitude, longitude }) => [
    (((longitude - last.longitude + 540) % 360) - 180) * east,
    (last.latitude - latitude) * METRES_A_DEGREE,
  ]);
}

function plot(track, width) {
  const places = metres(track);
  const sizes = [width, HEIGHT];
  const ends = sizes.map((_, axis) => {
    const values = places.map((place) => place[axis]);
    return [Math.min(...values), Math.max(...values)];
  });
  const scale = Math.min(
    ...ends.map(([low, high], axis) => (sizes[axis] - 2 * MARGIN) / Math.max(high - low, LEAST_M)),
  );
  const points = places.map((place) =>
    ends.map(([low, high], axis) => sizes[axis] / 2 + (place[axis] - (low + high) / 2) * scale),
  );
  const bar = 10 ** Math.floor(Math.log10(width / 2 / scale));
  const mark = ([cx, cy], kind) => svg("circle", { class: kind, cx, cy, r: 5 });
  return svg(
    "svg",
    { class: "chart", width, height: HEIGHT, role: "img", "aria-label": "The patient's track" },
    svg("polyline", { class: "track", points: points.join(" ") }),
    mark(points[0], "first"),
    mark(points.at(-1), "dot"),
    svg("path", { class: "scale", d: `M8,${HEIGHT - 12}v4h${bar * scale}v-4` }),
    svg("text", { x: 14 + bar * scale, y: HEIGHT - 7 }, bar < 1000 ? `${bar} m` : `${bar / 1000} km`),
    svg("text", { x: 8, y: 16 }, "↑ North"),
  );
}

function follow(panel) {
  let [shown, width, period] = [{}, 0, null];

  function draw() {
    const { latest, track } = shown;
    panel.root.hidden = !latest;
    if (!latest) return;
    fill(panel, {
      gist: `last known ${ago(latest.time)}`,
      place: `${degrees(latest.latitude, "NS")}, ${degrees(latest.longitude, "EW")}`,
      about: track.length
        ? `From the ring at ${when(track[0].time)} to the dot at ${when(track.at(-1).time)}.`
        : "No position in the period of the trends.",
    });
    panel.map.href = `geo:${latest.latitude},${latest.longitude}`;
    panel.plot.replaceChildren(...(track.length && width ? [plot(track, width)] : []));
  }

  const load = loader(
    () =>
      get(`${patientPath}/positions`, period).catch((refusal) => {
        if (refusal.status !== FORBIDDEN) throw refusal;
        return {}; // This screen is a wall display.
      }),
    (reply) => {
      shown = reply;
      draw();
    },
  );
  on("period", ({ since, until }) => {
    period = { since: iso(since), until: iso(until) };
    load();
  });
  on("down", draw);
  onWidth(panel.plot, (newest) => {
    width = newest;
    draw();
  });
}

if ($("#whereabouts")) follow(slots($("#whereabouts")));
