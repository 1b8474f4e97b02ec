// What surrounds a page, in the live viewer and in a saved file alike.

import { openDrawer } from "./controls.js";
import { byID, fill, h } from "./dom.js";
import { direction, visible } from "./text.js";

/** @import {Child} from "./dom.js" */
/** @import {Route} from "./route.js" */
/** @import {Thread} from "./types.js" */

/**
 * @typedef {object} Page
 * @property {string} kind
 * @property {HTMLElement} element
 * @property {string} title
 * @property {Child} subtitle
 * @property {Child} [panel]
 * @property {(route: Route, returning: boolean) => void} go is called for each address that is the page's
 * @property {() => void} leave
 * @property {() => void} reconnected
 * @property {(changed: Thread[], deleted: string[]) => void} refresh is called when threads have changed
 * @property {() => void} focus
 * @property {() => void} [toEnd] for a page that does not scroll as a whole
 * @property {() => void} show draws it
 */

export class Layout {
  /** @type {Page?} */
  page = null;

  /** @param {Page?} page @param {Route} route @param {boolean} returning */
  open(page, route, returning) {
    const entering = page !== this.page;
    if (entering) {
      this.page?.leave();
      this.page = page;
      document.body.dataset.page = page?.kind ?? "";
      byID("stage").replaceChildren(page?.element ?? "");
    }
    page?.go(route, returning);
    if (document.activeElement === document.body || (entering && page?.kind === "search")) page?.focus();
  }

  /** Closes a drawer, and gives the page the keys. */
  escape() {
    openDrawer("");
    this.page?.focus();
  }

  toEnd() {
    const { page } = this;
    if (page?.toEnd) page.toEnd();
    else page?.element.scrollTo(0, page.element.scrollHeight);
  }

  /** @param {boolean} running whether the page's thread is */
  show(running) {
    const { page } = this;
    const title = page?.title ?? "";
    document.title = visible(title ? `${running ? "● " : ""}${title} · steno` : "steno");
    fill(byID("heading"), h("h1", { title, dir: direction(title) }, title), h("p", {}, page?.subtitle));
    fill(byID("panel"), page?.panel);
    for (const kind of ["overview", "search"]) byID(`to-${kind}`).ariaCurrent = page?.kind === kind ? "page" : null;
    page?.show();
  }
}

/** Returns a function that asks for a call of draw, which comes once a frame at most. @param {() => void} draw */
export function oncePerFrame(draw) {
  let due = false;
  return () => {
    if (due) return;
    due = true;
    requestAnimationFrame(() => {
      due = false;
      draw();
    });
  };
}

/** What a page shows when it has nothing to show. @param {string} title @param {...Child} advice */
export const empty = (title, ...advice) => h("div.empty", {}, h("h2", {}, title), h("p", {}, advice));
