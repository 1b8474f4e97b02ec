// Requests to the feed. Every address is relative, so that it can be mounted anywhere.

import { recall, remember } from "./settings.js";

export class FeedError extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** Keeps the token of a printed link, and takes it out of the address bar. */
export function takeToken() {
  const params = new URLSearchParams(location.hash.slice(1));
  const token = params.get("token");
  if (token === null) return false;
  remember("token", token);
  params.delete("token");
  history.replaceState(null, "", location.pathname + location.search + (params.size ? `#${params}` : ""));
  return true;
}

/**
 * Gets path, or posts body to it.
 * @param {string} path
 * @param {object} [body]
 * @returns {Promise<any>} the JSON of the response
 */
export async function request(path, body) {
  const token = recall("token");
  const response = await fetch(path, {
    method: body ? "POST" : "GET",
    body: body && JSON.stringify(body),
    headers: { ...(token && { Authorization: `Bearer ${token}` }), ...(body && { "Content-Type": "application/json" }) },
    signal: AbortSignal.timeout(60_000),
  });
  if (response.ok) return response.json();
  const problem = await response.json().catch(() => null);
  throw new FeedError(response.status, problem?.error?.message ?? `the server answered ${response.status}`);
}

/** @param {string} id */
export const threadPath = (id) => `api/v1/threads/${encodeURIComponent(id)}`;

/** A browser cannot give a socket a header, so the token travels as a subprotocol. */
export function dial() {
  const url = new URL("api/v1/ws", location.href);
  url.protocol = url.protocol.replace("http", "ws");
  const base64 = btoa(String.fromCharCode(...new TextEncoder().encode(recall("token"))));
  const token = base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
  return new WebSocket(url, token ? ["steno.v1", `steno.bearer.${token}`] : ["steno.v1"]);
}

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof FeedError ? error.message : "the server cannot be reached");
