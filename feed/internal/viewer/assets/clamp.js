// Long content shows only in part, until the reader asks for all of it.

import { h } from "./dom.js";
import { count } from "./format.js";
import { boundary } from "./text.js";

const maxLines = 14;
const maxCharacters = 4000;

/**
 * Returns the part of text to show, where that starts, and a button that shows the rest
 * or hides it again.
 * @param {string} text
 * @param {boolean} expanded
 * @param {"start" | "end"} keep
 */
export function clamp(text, expanded, keep) {
  text = text.replace(/\n$/, "");
  const lines = text.split("\n");
  // A button in place of a few lines would save nothing.
  if (lines.length <= maxLines + 4 && text.length <= maxCharacters) return { text, start: 0, button: null };
  const whole = lines.length > maxLines ? count(lines.length, "line") : count(text.length, "character");
  const button = h("button.expand", { "aria-expanded": String(expanded) }, expanded ? "Show less" : `Show all ${whole}`);
  if (expanded) return { text, start: 0, button };

  const kept = keep === "start" ? lines.slice(0, maxLines) : lines.slice(-maxLines);
  const length = Math.min(kept.join("\n").length, maxCharacters);
  if (keep === "start") return { text: text.slice(0, boundary(text, length)), start: 0, button };
  const start = boundary(text, text.length - length);
  return { text: text.slice(start), start, button };
}
