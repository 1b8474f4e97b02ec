// Draws what a patch did to one file.

import { clamp } from "./clamp.js";
import { h } from "./dom.js";

/** @import {Change} from "./types.js" */

/** The diff of these kinds is the file's plain content. */
const signs = new Map([["add", "+"], ["delete", "-"]]);
const classes = new Map([["+", "added"], ["-", "removed"], ["@", "hunk"], ["\\", "hunk"]]);

/** @param {Change} change @param {string} cwd @param {boolean} expanded */
export function diff(change, cwd, expanded) {
  const lines = linesOf(change);
  const shown = clamp(lines.map((line) => `${line}\n`).join(""), expanded, "start");
  return h("div.file", {},
    h("div.path", {}, h("span.muted", {}, String(change.kind ?? "change")), h("code", {}, pathOf(change, cwd)), tally(lines)),
    lines.length > 0 && marked(shown.text.split("\n")),
    shown.button);
}

/** A change's lines, each with its sign. @param {Change} change */
export function linesOf(change) {
  const sign = signs.get(change.kind ?? "") ?? "";
  let text = String(change.diff ?? "");
  // Codex ends the diff of a move with a sentence that says so.
  const moved = `\n\nMoved to: ${change.move_path}`;
  if (text.endsWith(moved)) text = text.slice(0, -moved.length);
  if (!sign) text = text.replace(/^--- .*\n\+\+\+ .*\n/, "");
  return text ? text.replace(/\n$/, "").split("\n").map((line) => sign + line) : [];
}

/** @param {string[]} lines */
export const marked = (lines) => h("pre.diff", {}, lines.map((line) => h("span", { class: classes.get(line[0]) }, `${line}\n`)));

/** How many lines were added and removed. @param {string[]} lines */
export function tally(lines) {
  const [added, removed] = ["+", "-"].map((sign) => lines.filter((line) => line[0] === sign).length);
  return [added > 0 && h("span.good", {}, `+${added}`), removed > 0 && h("span.bad", {}, `−${removed}`)];
}

/** @param {Change} change @param {string} cwd */
export const pathOf = (change, cwd) => [change.path, change.move_path].filter(Boolean).map((path) => relative(String(path), cwd)).join(" → ");

/** @param {string} path @param {string} cwd */
export function relative(path, cwd) {
  return cwd && path.startsWith(cwd) && /^[/\\]./.test(path.slice(cwd.length)) ? path.slice(cwd.length + 1) : path;
}
