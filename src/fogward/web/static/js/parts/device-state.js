// How a device's state is put into words.

import { fill, setData } from "../core/dom.js";
import { linkIsDown } from "../core/live.js";
import { ago } from "../core/time.js";

const STATES = {
  sending: ["Sending", "ok"],
  silent: ["Silent", "bad"],
  waiting: ["Never sent", "warn"],
  spot: ["Spot readings", "plain"],
  unknown: ["Not known", "warn"],
  retired: ["Retired", "plain"],
};

const batteryText = ({ percent, low, time }) =>
  `${low ? "low " : ""}battery ${Math.round(percent)}%, ${ago(time)}`;

/** Fill a view's `name`, `state`, `last` and `battery` slots. */
export function showDevice(view, device) {
  const [state, tone] = linkIsDown() ? ["Not live", "warn"] : STATES[device.state];
  fill(view, {
    name: device.name,
    state,
    last: device.last_reading ? ago(device.last_reading) : "never",
    battery: device.battery && batteryText(device.battery),
  });
  setData(view.state, { tone });
}
