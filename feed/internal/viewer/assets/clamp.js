// Long content shows only in part, until the reader asks for all of it.

import { h } from "./dom.js";
import { count } from "./format.js";

const maxLines = 14;
const maxCharacters = 4000;

/**
 * Returns the part of text to show, and a button that shows the rest or hides it again.
 * @param {string} text
 * @param {boolean} expanded
 * @param {"start" | "end"} keep
 */
export function clamp(text, expanded, keep) {
  text = text.replace(/\n$/, "");
  const lines = text.split("\n");
  // A button in place of a few lines would save nothing.
  if (lines.length <= maxLines + 4 && text.length <= maxCharacters) return { text, button: null };
  const part = keep === "start"
    ? lines.slice(0, maxLines).join("\n").slice(0, maxCharacters)
    : lines.slice(-maxLines).join("\n").slice(-maxCharacters);
  const whole = lines.length > maxLines ? count(lines.length, "line") : count(text.length, "character");
  const button = h("button.expand", { "aria-expanded": String(expanded) }, expanded ? "Show less" : `Show all ${whole}`);
  return { text: expanded ? text : part, button };
}
