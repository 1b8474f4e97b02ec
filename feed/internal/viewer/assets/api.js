// Requests to the feed. Every address is relative, so that it can be mounted anywhere.

export class FeedError extends Error {
  /** @param {number} status @param {string} code @param {string} message */
  constructor(status, code, message) {
    super(message);
    this.status = status;
    this.code = code;
  }
}

/** The token that this tab uses, which access.js sets. Another tab may have another. */
export const session = { token: "" };

/**
 * Gets path, or posts body to it.
 * @param {string} path
 * @param {{body?: object, token?: string, signal?: AbortSignal}} [options]
 */
export async function call(path, { body, token = session.token, signal } = {}) {
  const timeout = AbortSignal.timeout(120_000);
  const response = await fetch(path, {
    method: body ? "POST" : "GET",
    body: body && JSON.stringify(body),
    headers: { ...(token && { Authorization: `Bearer ${token}` }), ...(body && { "Content-Type": "application/json" }) },
    signal: signal ? AbortSignal.any([signal, timeout]) : timeout,
  });
  if (response.ok) return response;
  const error = (await response.json().catch(() => null))?.error;
  throw new FeedError(response.status, error?.code ?? "", error?.message ?? `the server answered ${response.status}`);
}

/** @param {Parameters<typeof call>} args @returns {Promise<any>} the JSON of the response */
export const request = async (...args) => (await call(...args)).json();

/** @param {Record<string, string | number | null | undefined>} params null and undefined are left out */
export function queryOf(params) {
  const given = Object.entries(params).filter(([, value]) => value !== null && value !== undefined);
  return String(new URLSearchParams(given.map(([name, value]) => [name, String(value)])));
}

/** A browser cannot give a socket a header, so the token travels as a subprotocol. */
export function dial() {
  const url = new URL("api/v1/ws", location.href);
  url.protocol = url.protocol.replace("http", "ws");
  const token = btoa(session.token).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
  return new WebSocket(url, token ? ["steno.v1", `steno.bearer.${token}`] : ["steno.v1"]);
}

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof FeedError ? error.message : "the server cannot be reached");
