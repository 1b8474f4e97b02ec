// The address's fragment says what is shown, as in #thread=ID&turn=ID or #view=search&q=WORDS.

import { queryOf } from "./api.js";

/** @typedef {Partial<Record<string, string>>} Route */

/** @returns {Route} */
export const route = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

/** @param {Parameters<typeof queryOf>[0]} params */
export const link = (params) => `#${queryOf(params)}`;

/** @param {string} thread @param {string} [turn] */
export const linkTo = (thread, turn) => link({ thread, turn: turn || null });

/**
 * Calls go now, for each change of the address, and for a click on a link to the address
 * itself. It tells go whether the reader has come back through the history.
 * @param {(returning: boolean) => void} go
 */
export function followRoutes(go) {
  const arrive = () => {
    const returning = history.state === "visited";
    go(returning);
    history.replaceState("visited", "");
  };
  addEventListener("hashchange", arrive);
  document.addEventListener("click", (event) => {
    const anchor = event.target instanceof Element ? event.target.closest("a") : null;
    if (anchor?.href === location.href && !event.ctrlKey && !event.metaKey && !event.shiftKey) go(false);
  });
  arrive();
}
