// Copies text, and says so on the button that asked for it.

import { h } from "./dom.js";

/** @param {string} part what it copies, such as "answer" */
export const copyButton = (part) => h("button.action", { "data-copy": part, "aria-label": `Copy the ${part}` }, "Copy");

/** @param {string} text @param {HTMLElement} button */
export async function copy(text, button) {
  const done = await navigator.clipboard?.writeText(text).then(() => true, () => false);
  button.textContent = done || copyByCommand(text) ? "Copied" : "Not copied";
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

/** A page on plain HTTP beyond loopback has no navigator.clipboard. @param {string} text */
function copyByCommand(text) {
  const give = (/** @type {ClipboardEvent} */ event) => {
    event.clipboardData?.setData("text/plain", text);
    event.preventDefault();
  };
  document.addEventListener("copy", give);
  const done = document.execCommand("copy");
  document.removeEventListener("copy", give);
  return done;
}
