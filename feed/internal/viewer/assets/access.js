// Finds a token that the feed accepts. One is kept only once it has been accepted, so
// an old link cannot spoil a good one.

import { FeedError, request, session } from "./api.js";
import { recall, remember } from "./settings.js";

/** @import {Site} from "./types.js" */

const wellFormed = /^[!-~]*$/;

/** @type {string[]} What a link or the dialog may have meant, until it has been tried. */
let offered = [];

/** The feed accepts none of the tokens. The message is "" if none was offered. */
export class Refusal extends Error {}

/** Offers the token in the address, and takes it out of there. Reports whether there was one. */
export function takeToken() {
  const readings = tokensIn(location.hash);
  if (readings.length === 0) return false;
  offered = readings;
  const rest = location.hash.slice(1).split("&").filter((part) => part.includes("=") && !part.startsWith("token="));
  history.replaceState(null, "", location.pathname + location.search + (rest.length ? `#${rest.join("&")}` : ""));
  return true;
}

/** @param {string} pasted a token, or a link that has one */
export function offer(pasted) {
  offered = [...tokensIn(pasted.trim()), pasted.trim()];
}

/**
 * Sets the session's token, or throws a Refusal. Any other error leaves the question open.
 * @returns {Promise<Site>}
 */
export async function signIn() {
  const tried = offered;
  let reason = session.token ? "The token is no longer accepted." : "";
  if (tried.length > 0) reason = "That token is not accepted. Unless STENO_TOKEN is set, steno makes a new one each time it starts.";
  if (tried.length > 0 && !tried.some((token) => wellFormed.test(token))) reason = "That is not a token: a token has only ASCII letters, digits and signs, and no spaces.";

  for (const token of new Set([...tried, session.token, recall("token")].filter(Boolean)).add("")) {
    if (!wellFormed.test(token)) continue;
    try {
      const site = await request("viewer/site", { token });
      if (tried.includes(token)) remember("token", token);
      if (offered === tried) offered = [];
      session.token = token;
      return site;
    } catch (error) {
      if (!(error instanceof FeedError) || (error.status !== 401 && error.status !== 403)) throw error;
      if (error.status === 403) reason = `The server says: ${error.message}.`;
    }
  }
  if (offered === tried) offered = [];
  throw new Refusal(reason);
}

/** The readings of a link's token, which may be escaped or added by hand as it is. @param {string} link */
function tokensIn(link) {
  const rest = /[#&]token=(.*)/s.exec(link)?.[1];
  if (rest === undefined) return [];
  const first = rest.split("&")[0];
  return [unescaped(first), first, unescaped(rest), rest];
}

/** Leaves a plus as it is, and so a percent sign that begins no escape. @param {string} text */
const unescaped = (text) => text.replace(/%([0-9a-f]{2})/gi, (_, hex) => String.fromCharCode(parseInt(hex, 16)));
