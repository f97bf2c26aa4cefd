// The browser's side of passkeys. WebAuthn takes bytes where its JSON has base64url.

import { Refusal, post } from "../core/api.js";

const bytes = (text) =>
  Uint8Array.from(atob(text.replaceAll("-", "+").replaceAll("_", "/")), (c) => c.charCodeAt(0));
const text = (buffer) =>
  btoa(String.fromCharCode(...new Uint8Array(buffer)))
    .replaceAll("+", "-")
    .replaceAll("/", "_")
    .replaceAll("=", "");
const described = (keys = []) => keys.map((key) => ({ ...key, id: bytes(key.id) }));

const PARTS = ["clientDataJSON", "attestationObject", "authenticatorData", "signature"];
const UNTRUSTED =
  "If the browser warns about this site's certificate, install the one at /ca.pem first.";

/** Ask the authenticator, and return its answer as the gateway takes it. */
async function ask(verb, { ticket, options }, more) {
  if (!window.PublicKeyCredential)
    throw new Refusal("This browser has no passkeys here. They need an https address.");
  const publicKey = { ...options, challenge: bytes(options.challenge), ...more };
  const { id, type, response } = await navigator.credentials[verb]({ publicKey }).catch((error) => {
    if (error.name === "InvalidStateError")
      throw new Refusal("That device already has a passkey for this account.");
    throw new Refusal(`No passkey was given. ${location.protocol === "https:" ? UNTRUSTED : ""}`);
  });
  const given = PARTS.filter((part) => response[part]).map((part) => [part, text(response[part])]);
  return { ticket, credential: { id, rawId: id, type, response: Object.fromEntries(given) } };
}

export async function addPasskey(name) {
  const challenge = await post("/api/account/challenge");
  const { user, excludeCredentials } = challenge.options;
  const answer = await ask("create", challenge, {
    user: { ...user, id: bytes(user.id) },
    excludeCredentials: described(excludeCredentials),
  });
  return post("/api/account/passkeys", { ...answer, name });
}

/** Sign in: after a first step that gave `ticket`, or with none by the passkey alone. */
export async function signInByPasskey(ticket = null) {
  const challenge = await post("/api/session/challenge", { ticket });
  const allowCredentials = described(challenge.options.allowCredentials);
  return post("/api/session/passkey", await ask("get", challenge, { allowCredentials }));
}
