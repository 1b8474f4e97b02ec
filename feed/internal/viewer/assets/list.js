// Draws the threads, newest first, with sub-agents under their parent.

import { arrange, fill, h, Keyed } from "./dom.js";
import { ago, dotted, nameOf, stateOf } from "./format.js";
import { linkTo } from "./route.js";

/** @import {Catalog} from "./catalog.js" */
/** @import {Thread} from "./types.js" */
/** @typedef {{thread: Thread, depth: number}} Row */

const pageSize = 100;

/**
 * Orders threads as a tree. A parent stays for the sake of a child that matches.
 * @param {Map<string, Thread>} threads
 * @param {string} filter words that must all occur
 */
export function rows(threads, filter) {
  const words = filter.toLowerCase().split(/\s+/);
  const updated = (/** @type {Thread} */ t) => Date.parse(t.updated ?? "") || 0;
  const newest = [...threads.values()].sort((a, b) => updated(b) - updated(a) || a.id.localeCompare(b.id));
  const parentOf = (/** @type {Thread} */ t) => (t.fork ? undefined : threads.get(t.parent_id ?? ""));

  // A family stands where its most recent member would.
  /** @type {Map<Thread | undefined, Set<Thread>>} */
  const children = new Map();
  for (let thread of newest) {
    const text = dotted(thread.title, thread.prompt, thread.cwd, thread.model, thread.id, stateOf(thread)).toLowerCase();
    if (!words.every((word) => text.includes(word))) continue;
    for (const line = new Set([thread]); ; line.add(thread)) {
      let parent = parentOf(thread);
      if (parent && line.has(parent)) parent = undefined; // a damaged store can hold a circle
      children.set(parent, (children.get(parent) ?? new Set()).add(thread));
      if (!parent) break;
      thread = parent;
    }
  }
  /** @type {Map<Thread, Row>} */
  const placed = new Map();
  /** @param {Thread | undefined} parent @param {number} depth */
  const place = (parent, depth) => children.get(parent)?.forEach((thread) => {
    if (placed.has(thread)) return;
    placed.set(thread, { thread, depth });
    place(thread, depth + 1);
  });
  place(undefined, 0);
  return [...placed.values()];
}

export class ListView {
  /** @type {Row[]} */
  rows = [];
  #limit = pageSize;
  /** @type {Keyed<HTMLElement>} */
  #links = new Keyed();
  #more = h("button.more", {}, "Show older threads");
  #empty = h("p.edge");
  #element;

  /** @param {HTMLElement} element @param {() => void} changed asks for a call of show */
  constructor(element, changed) {
    this.#element = element;
    this.#more.onclick = () => {
      this.#limit += pageSize;
      changed();
    };
  }

  /**
   * Reports whether it has room for more threads than are loaded.
   * @param {Catalog} catalog @param {string} filter @param {string} open the id of the open thread
   */
  show(catalog, filter, open) {
    const all = rows(catalog.threads, filter);
    this.rows = all.slice(0, this.#limit);
    const elements = this.rows.map(({ thread, depth }) => {
      const link = this.#links.use(thread.id, () => h("a.thread", { href: linkTo(thread.id) }));
      const state = stateOf(thread);
      link.ariaCurrent = thread.id === open ? "page" : null;
      link.dataset.state = state;
      link.dataset.depth = String(Math.min(depth, 3));
      const kind = thread.fork ? "fork" : thread.parent_id && "sub-agent";
      const folder = !kind && thread.cwd?.split(/[/\\]/).at(-1);
      fill(link,
        h("span.dot"),
        h("span.name", { title: nameOf(thread) }, nameOf(thread)),
        h("span.meta", {}, dotted(state !== "completed" && state !== "idle" && state, kind, folder, ago(thread.updated))));
      return link;
    });
    this.#links.sweep();
    if (all.length > this.#limit || catalog.cursor) elements.push(this.#more);
    fill(this.#empty, filter ? "No thread matches." : "No threads yet.");
    arrange(this.#element, elements.length || !catalog.loaded ? elements : [this.#empty]);
    return all.length < this.#limit && catalog.cursor !== "";
  }
}
