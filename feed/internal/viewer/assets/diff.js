// Draws one file of a patch.

import { clamp } from "./clamp.js";
import { h } from "./dom.js";

/** @typedef {{path?: string, kind?: string, diff?: string, move_path?: string}} Change */

/** The diff of these kinds is the file's plain content. */
const signs = new Map([["add", "+"], ["delete", "-"]]);
const classes = new Map([["+", "added"], ["-", "removed"], ["@", "hunk"], ["\\", "hunk"]]);

/** @param {Change} change @param {string} cwd @param {boolean} expanded */
export function diff(change, cwd, expanded) {
  const sign = signs.get(change.kind ?? "") ?? "";
  let text = String(change.diff ?? "");
  // Codex ends the diff of a move with a sentence that says so.
  const moved = `\n\nMoved to: ${change.move_path}`;
  if (text.endsWith(moved)) text = text.slice(0, -moved.length);
  if (!sign) text = text.replace(/^--- .*\n\+\+\+ .*\n/, "");

  const lines = text ? text.replace(/\n$/, "").split("\n").map((line) => sign + line) : [];
  const [added, removed] = ["+", "-"].map((first) => lines.filter((line) => line[0] === first).length);
  const shown = clamp(lines.map((line) => `${line}\n`).join(""), expanded, "start");
  const paths = [change.path, change.move_path].filter(Boolean).map((path) => relative(String(path), cwd));
  return h("div.file", {},
    h("div.path", {},
      h("span.muted", {}, String(change.kind ?? "change")),
      h("code", {}, paths.join(" → ")),
      added > 0 && h("span.good", {}, `+${added}`),
      removed > 0 && h("span.bad", {}, `−${removed}`)),
    lines.length > 0 && h("pre.diff", {}, shown.text.split("\n").map((line) => h("span", { class: classes.get(line[0]) }, `${line}\n`))),
    shown.button);
}

/** @param {string} path @param {string} cwd */
function relative(path, cwd) {
  return cwd && path.startsWith(cwd) && /^[/\\]./.test(path.slice(cwd.length)) ? path.slice(cwd.length + 1) : path;
}
