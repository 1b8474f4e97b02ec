// The theme, the drawers of a narrow screen, and the keys.

import { byID } from "./dom.js";
import { recall, remember } from "./settings.js";

/** The theme is the system's until the reader picks the other one. */
export function setUpTheme() {
  const { dataset } = document.documentElement;
  dataset.theme = recall("theme");
  byID("theme").onclick = () => {
    const other = matchMedia("(prefers-color-scheme: dark)").matches ? "light" : "dark";
    dataset.theme = dataset.theme === other ? "" : other;
    remember("theme", dataset.theme);
  };
}

/** @param {"" | "menu" | "details"} name the button whose drawer is to be open */
export function openDrawer(name) {
  document.body.dataset.drawer = name;
  for (const id of ["menu", "details"]) byID(id).ariaExpanded = String(id === name);
}

export function setUpDrawers() {
  for (const name of /** @type {const} */ (["menu", "details"])) {
    byID(name).onclick = () => openDrawer(document.body.dataset.drawer === name ? "" : name);
  }
  document.addEventListener("click", ({ target }) => {
    if (target instanceof Element && target.closest("#stage, a, #banner")) openDrawer("");
  });
}

/** @param {Record<string, () => void>} actions by key; only Escape works while typing */
export function setUpKeys(actions) {
  document.addEventListener("keydown", (event) => {
    const typing = event.target instanceof Element && event.target.matches("input, select") && event.key !== "Escape";
    if (document.querySelector("dialog[open]")) return;
    if (typing || event.metaKey || event.ctrlKey !== event.altKey || !Object.hasOwn(actions, event.key)) return;
    event.preventDefault();
    actions[event.key]();
  });
}
