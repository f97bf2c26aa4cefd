// Calls to the gateway's API. A refusal becomes an error whose message can be shown as it is.

import { site } from "./site.js";

const TIMEOUT_MS = 15_000;
/** A large file is slow to send over a ward's Wi-Fi, and then waits its turn to be read. */
const FILE_TIMEOUT_MS = 600_000;

export class Refusal extends Error {
  constructor(message, status) {
    super(message.charAt(0).toUpperCase() + message.slice(1));
    this.status = status;
  }
}

/** A change made at the hub, which its gateway has yet to take. It must not be sent again. */
export class Waiting extends Refusal {}

const SERVER = site.part === "gateway" ? "gateway" : "hub";

async function request(method, path, type, body, timeoutMs) {
  const response = await fetch(path, {
    method,
    headers: {
      ...(type && { "Content-Type": type }),
      ...(site.copy_of && { "X-Site": site.copy_of.id }),
      "X-CSRF-Token": site.csrf,
    },
    body,
    signal: AbortSignal.timeout(timeoutMs),
  }).catch(() => {
    throw new Refusal(`The ${SERVER} did not answer. Check the connection, then try again.`);
  });
  const reply = await response.json().catch(() => null);
  if (response.status === 202 && response.headers.get("Location")?.startsWith("/api/orders/"))
    throw new Waiting("Not in force yet. The change waits at the hub until the site can be reached.");
  if (response.ok) return reply;
  throw new Refusal(reply?.detail ?? `The ${SERVER} refused (${response.status}).`, response.status);
}

export const call = (method, path, body) =>
  request(method, path, "application/json", JSON.stringify(body), TIMEOUT_MS);

export function sendFiles(path, files) {
  const form = new FormData();
  for (const file of files) form.append("file", file);
  return request("POST", path, null, form, FILE_TIMEOUT_MS);
}

export const sendBlob = (path, blob, timeoutMs = FILE_TIMEOUT_MS) =>
  request("POST", path, "application/octet-stream", blob, timeoutMs);

export function get(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value !== null);
  return call("GET", given.length ? `${path}?${new URLSearchParams(given)}` : path);
}

export const post = (path, body = {}) => call("POST", path, body);

/** Return every item of a list, however many pages it has. */
export async function list(path, query) {
  let page = await get(path, query);
  const items = page.items;
  while (page.next) {
    page = await get(page.next);
    items.push(...page.items);
  }
  return items;
}

/** Return a function that fetches and shows, and drops any reply that a later call has overtaken. */
export function loader(fetchIt, show) {
  let newest = 0;
  return async () => {
    const mine = ++newest;
    const reply = await fetchIt();
    if (mine === newest) show(reply);
  };
}
