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

/** The parameters that can hold a name, or what someone typed. They go in a header. */
const PRIVATE = ["search", "name", "birth_date", "record_number", "reason", "containing", "pick", "sheet", "column"];

/** Part an address from its private parameters, since proxies and browsers keep addresses. */
function parted(path) {
  const url = new URL(path, location.origin);
  const hidden = new URLSearchParams([...url.searchParams].filter(([name]) => PRIVATE.includes(name)));
  for (const name of hidden.keys()) url.searchParams.delete(name);
  return [url, hidden.toString()];
}

function send(method, path, type, body, timeoutMs) {
  const [url, hidden] = parted(path);
  return fetch(url, {
    method,
    headers: {
      ...(hidden && { "X-Query": hidden }),
      ...(type && { "Content-Type": type }),
      ...(site.copy_of && { "X-Site": site.copy_of.id }),
      "X-CSRF-Token": site.csrf,
    },
    body,
    signal: AbortSignal.timeout(timeoutMs),
  }).catch(() => {
    throw new Refusal(`The ${SERVER} did not answer. Check the connection, then try again.`);
  });
}

async function request(...asked) {
  const response = await send(...asked);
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

/** Have a link download from an address whose query may be private. */
export function offerDownload(link, path, fileName) {
  const [url, hidden] = parted(path);
  link.href = url;
  link.onclick = !hidden
    ? null
    : async (event) => {
        event.preventDefault();
        const response = await send("GET", path, null, undefined, FILE_TIMEOUT_MS);
        if (!response.ok) throw new Refusal(`The ${SERVER} refused (${response.status}).`);
        const href = URL.createObjectURL(await response.blob());
        Object.assign(document.createElement("a"), { href, download: fileName }).click();
        setTimeout(() => URL.revokeObjectURL(href), TIMEOUT_MS);
      };
}

export const post = (path, body = {}) => call("POST", path, body);

/** Return every item of a list, however many pages it has. */
export async function list(path, query) {
  let page = await get(path, query);
  const items = page.items;
  const again = Object.entries(query ?? {}).filter(([name, value]) => PRIVATE.includes(name) && value !== null);
  while (page.next) {
    page = await get(again.length ? `${page.next}&${new URLSearchParams(again)}` : page.next);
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
