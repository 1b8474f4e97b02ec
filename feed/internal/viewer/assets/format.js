// Puts numbers, times and names into words.

/** @import {Thread} from "./types.js" */

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
const clock = new Intl.DateTimeFormat(undefined, { hour: "numeric", minute: "2-digit" });
const calendar = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

/** @param {number} n */
export const short = (n) => compact.format(n);

/** @param {number} n */
export const exact = (n) => n.toLocaleString("en");

/** A small amount gets the digits that tell two threads apart. @param {number} amount */
export const dollars = (amount) =>
  `$${amount.toLocaleString("en", { minimumFractionDigits: 2, maximumFractionDigits: amount < 0.1 ? 4 : 2 })}`;

/** @param {number} n @param {string} noun */
export const count = (n, noun) => `${exact(n)} ${noun}${n === 1 ? "" : "s"}`;

/** @param {...(string | false | null | undefined)} parts */
export const dotted = (...parts) => parts.filter(Boolean).join(" · ");

/** @param {string} clause */
export const sentence = (clause) => `${clause.charAt(0).toUpperCase()}${clause.slice(1)}.`;

/** @param {unknown} ms */
export function duration(ms) {
  if (typeof ms !== "number" || ms <= 0) return "";
  if (ms < 1000) return `${ms} ms`;
  if (ms < 60_000) return `${(ms / 1000).toFixed(1)} s`;
  return `${Math.floor(ms / 60_000)} min ${Math.floor(ms / 1000) % 60} s`;
}

/** The time of day, with the date unless it is today's. @param {number} time */
export function moment(time) {
  if (!time) return "";
  return (new Date(time).toDateString() === new Date().toDateString() ? clock : calendar).format(time);
}

/** @param {string} [iso] */
export function ago(iso) {
  if (!iso) return "";
  const minutes = Math.floor((Date.now() - Date.parse(iso)) / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  return minutes < 1440 ? `${Math.floor(minutes / 60)} h ago` : `${Math.floor(minutes / 1440)} d ago`;
}

/** @param {Thread} thread */
export const nameOf = (thread) => thread.title || thread.prompt || thread.name || thread.id;

/** @param {Thread} thread */
export const kindOf = (thread) => (thread.fork ? "fork" : thread.parent_id ? "sub-agent" : "");

/** The name of a repository or a folder. @param {string} [path] */
export const lastPart = (path) => path?.split(/[/\\]/).findLast(Boolean) ?? "";

/** @param {Thread} thread */
export function stateOf(thread) {
  if (thread.unrecorded) return "unrecorded";
  return thread.in_flight ? "running" : thread.turn_end || "idle";
}
