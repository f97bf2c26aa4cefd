// The ward's frame for staff. An officer has no alarms to keep sounding, so their lock is the door.

import { call, get } from "../core/api.js";
import { $ } from "../core/dom.js";
import { onClick } from "../core/forms.js";
import { reportActivity } from "../parts/activity.js";

const CHECK_EVERY_MS = 10_000;
const NOT_SIGNED_IN = 401;
const toTheDoor = () => location.assign("/sign-in");

if ($("#banner")) import("../parts/shell.js");
else {
  reportActivity();
  onClick($("#leave"), () => call("DELETE", "/api/session").then(toTheDoor));
  setInterval(
    () => get("/api/session").catch(({ status }) => status === NOT_SIGNED_IN && toTheDoor()),
    CHECK_EVERY_MS,
  );
}
