// Puts a row of a bill into words, with all that it lacks.

import { h } from "./dom.js";
import { count, dollars } from "./format.js";

/** @import {Row} from "./types.js" */

const palette = 8;

/** The colour of the nth model or group. No two are the same. @param {number} n */
export const colour = (n) => (n < palette ? `var(--series${n})` : `oklch(${n % 2 ? 0.58 : 0.76} 0.11 ${(n * 137.5) % 360})`);

/** @param {Row} row */
export const tokensOf = ({ tokens }) => tokens.input + tokens.output;

/** A cost that lacks a price or a report says so. @param {Row} row */
export function costOf(row) {
  const known = row.priced_cost_usd ?? 0;
  if (!row.unpriced_models && !row.turns_with_unreported_usage) return dollars(known);
  if (known > 0) return `${dollars(known)}+`;
  return row.unpriced_models ? "unpriced" : "unreported";
}

/** Why a bill may be higher than it shows. @param {{total: Row, incomplete: number}} bill */
export function caveats({ total, incomplete }) {
  const unpriced = total.unpriced_models?.map((model) => model || "an unknown model");
  const reasons = [
    unpriced && `There is no price for ${unpriced.join(", ")}.`,
    total.turns_with_unreported_usage > 0 && `Usage went unreported in ${count(total.turns_with_unreported_usage, "turn")}.`,
    incomplete > 0 && `Something is damaged or missing in ${count(incomplete, "thread")}.`,
  ].filter(Boolean);
  return reasons.length > 0 && h("p.note.warn.caveats", {}, h("strong", {}, "The bill may be higher."), " ", reasons.join(" "));
}
