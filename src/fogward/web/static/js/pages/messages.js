// Who is told when an alarm goes unanswered, by what, and what has been sent.

import { get, list, loader } from "../core/api.js";
import { $, fill, setData, slots } from "../core/dom.js";
import { onClick } from "../core/forms.js";
import { live, on } from "../core/live.js";
import { every, now, secondOf, span, unix, when } from "../core/time.js";
import { count, joined, sentence } from "../core/words.js";
import { editChannel, testChannel } from "../messages/channel.js";
import { byName, circleShower, dutyText, editCircle, faultText } from "../messages/circles.js";
import { editPerson } from "../messages/person.js";
import { editRole } from "../messages/role.js";
import { loadSettings } from "../messages/settings.js";
import { placeAndName } from "../parts/identity.js";
import "../parts/shell.js";
import { table } from "../parts/table.js";

const PAGE = 25;
const MOST = 1000;
const REFRESH_S = 3;
const deliveries = slots($("#deliveries"));
let channels = [];
let limit = PAGE;

function showState(view, state, tone) {
  fill(view, { state });
  setData(view.state, { tone });
}

const showChannels = table(
  $("#channels"),
  "channel-row",
  (view, { name, service, port, fault, waiting }) => {
    const about = joined(service, port, waiting && `${waiting} waiting`);
    fill(view, { name, about, fault });
    showState(view, ...(fault ? ["Failing", "bad"] : ["No fault seen", "ok"]));
  },
  (view, channel) => {
    onClick(view.test, () => testChannel(channel(), load));
    onClick(view.editChannel, () => editChannel(channel(), load));
  },
);

const waysOf = ({ addresses }) =>
  channels.filter(({ id }) => id in addresses).map(({ id, name }) => `${name} ${addresses[id]}`);

const showContacts = table(
  $("#contacts"),
  "contact-row",
  (view, contact) => {
    const { name, rota } = contact;
    fill(view, {
      name,
      kind: rota && `Duty role, ${count(rota.length, "shift")}`,
      ways: joined(dutyText(contact), ...waysOf(contact)),
    });
    const fault = faultText(contact);
    showState(view, ...(fault ? [fault, "bad"] : ["No fault seen", "ok"]));
  },
  (view, contact) =>
    onClick(view.edit, () => (contact().rota ? editRole : editPerson)(contact(), load)),
);

function stateOf({ state, error, created, ended }) {
  if (state === "sent") return [`Handed over in ${span(unix(ended) - unix(created))}`, "ok"];
  if (state !== "waiting") return [sentence(state), state === "failed" ? "bad" : "quiet"];
  const waited = span(now() - unix(created));
  return error ? [`Retrying for ${waited}`, "bad"] : [`Waiting ${waited}`, "warn"];
}

const showDeliveries = table($("#deliveries"), "delivery-row", (view, delivery) => {
  const { title, text, error, to, by, created, patient_id: patientId } = delivery;
  const tile = live.tiles.get(patientId);
  if (patientId) view.title.href = `/patients/${patientId}`;
  fill(view, {
    title: joined(title, tile && placeAndName(tile)),
    text,
    error,
    to: `${to} (${by})`,
    created: when(created, secondOf),
  });
  showState(view, ...stateOf(delivery));
});

const load = loader(
  () =>
    Promise.all([
      list("/api/channels"),
      list("/api/contacts"),
      list("/api/circles"),
      get("/api/deliveries", { state: deliveries.filter.state.value, limit }),
      get("/api/links"),
      loadSettings(),
    ]),
  ([found, contacts, circles, { items, next }, { origin }]) => {
    showChannels((channels = found));
    showContacts(contacts.sort(byName));
    showCircles(circles);
    showDeliveries(items);
    deliveries.more.hidden = !next || limit >= MOST;
    fill(slots($("#channels")), {
      links: origin ? `Links lead to ${origin}` : "No links: phones cannot reach this gateway.",
    });
  },
);
const showCircles = circleShower(slots($("#defaults")).circles, () => true, load);

on("ward", every(REFRESH_S, load));
on("reach", load);
onClick($("#add-channel"), () => editChannel(null, load));
onClick($("#add-default"), () => editCircle(null, load));
onClick($("#add-person"), () => editPerson(null, load));
onClick($("#add-role"), () => editRole(null, load));
deliveries.filter.addEventListener("change", load);
onClick(deliveries.more, () => {
  limit += PAGE;
  load();
});
