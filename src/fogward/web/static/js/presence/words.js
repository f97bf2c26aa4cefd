// Presence in words: who is near a bed, and how a beacon stands.

import { linkIsDown } from "../core/live.js";
import { ago } from "../core/time.js";
import { joined } from "../core/words.js";

const UNKNOWN = "Staff near: unknown";
const OFFLINE = "receiver offline";

const label = (person) => (person.in_room ? "Staff in room" : "Staff on ward");

/** Return a tile's flag: the nearest person, and how many more are as near. */
export function nearFlag({ near }) {
  if (!near) return {};
  const [first, ...rest] = linkIsDown() ? [] : near.people;
  if (!first) return { nobody: joined(UNKNOWN, near.offline && OFFLINE) };
  const alike = rest.filter((each) => each.in_room === first.in_room).length;
  const more = alike + (first.in_room ? 0 : near.more);
  const who = `${label(first)}: ${first.name}${more ? ` +${more}` : ""}`;
  return { near: joined(who, near.offline && OFFLINE) };
}

/** Say it in full, with rooms and ages. */
export function nearText(tile) {
  const near = tile?.near;
  if (!near || linkIsDown() || !near.people.length) return near && nearFlag(tile).nobody;
  const people = near.people.map(({ name, room, heard }) => `${name} (${room}, ${ago(heard)})`);
  const more = near.more ? ` and ${near.more} more` : "";
  return joined(`Staff near: ${people.join(", ")}${more}`, near.offline && OFFLINE);
}

/** Return a beacon's state and its tone. */
export const beaconState = ({ state, room }) =>
  linkIsDown()
    ? ["Unknown", "quiet"]
    : {
        in_room: [room, "ok"],
        still: [`Lying still in ${room}`, "warn"],
        on_premises: ["On the premises", null],
        away: ["Away", "quiet"],
        unknown: ["Unknown", "quiet"],
      }[state];
