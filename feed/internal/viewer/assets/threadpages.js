// The pages of the threads that were open last, so that a reader comes back to the same place.

import { ThreadPage } from "./threadpage.js";

/** @import {Layout} from "./layout.js" */
/** @import {ListView} from "./list.js" */

const remembered = 8;

export class ThreadPages {
  /** @type {Map<string, ThreadPage>} The latest last. */
  #pages = new Map();
  #make;

  /** @param {(id: string) => ThreadPage} make */
  constructor(make) {
    this.#make = make;
  }

  /** @param {string} id */
  get(id) {
    const page = this.#pages.get(id) ?? this.#make(id);
    this.#pages.delete(id);
    this.#pages.set(id, page);
    if (this.#pages.size > remembered) this.#pages.delete([...this.#pages.keys()][0]);
    return page;
  }

  clear() {
    this.#pages.clear();
  }
}

/** @param {Layout} layout */
export const openThread = ({ page }) => (page instanceof ThreadPage ? page : null);

/** The keys that move among threads and turns. @param {Layout} layout @param {ListView} list @param {() => void} listChanged */
export function threadKeys(layout, list, listChanged) {
  const step = (/** @type {1 | -1} */ by) => {
    list.step(openThread(layout)?.id ?? "", by);
    listChanged();
  };
  return {
    Escape: () => layout.escape(),
    "[": () => step(-1),
    "]": () => step(1),
    j: () => openThread(layout)?.step(1),
    k: () => openThread(layout)?.step(-1),
    End: () => layout.toEnd(),
  };
}
