// Draws the threads, newest first, with sub-agents under their parent.

import { arrange, fill, h, Keyed } from "./dom.js";
import { ago, dotted, kindOf, lastPart, nameOf, stateOf } from "./format.js";
import { link, linkTo } from "./route.js";
import { direction } from "./text.js";

/** @import {Catalog} from "./catalog.js" */
/** @import {Thread} from "./types.js" */
/** @typedef {{thread: Thread, depth: number}} Row */

/** @param {Thread} thread */
const updated = (thread) => Date.parse(thread.updated ?? "") || 0;

/** Orders threads as a tree. A family stands where its most recent member would. @param {Thread[]} threads */
function tree(threads) {
  const byID = new Map(threads.map((thread) => [thread.id, thread]));
  const parentOf = (/** @type {Thread} */ t) => (t.fork ? undefined : byID.get(t.parent_id ?? ""));

  /** @type {Map<Thread | undefined, Set<Thread>>} */
  const children = new Map();
  for (let thread of threads.toSorted((a, b) => updated(b) - updated(a) || a.id.localeCompare(b.id))) {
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
  #rows = [];
  /** @type {Keyed<HTMLElement>} */
  #links = new Keyed();
  #more = h("button.more", {}, "Show older threads");
  #note = h("div");
  #problem = h("p.note.warn.damage");
  /** The thread that was last scrolled into view. */
  #revealed = "";
  /** A key's move, which may have to wait for threads to load. @type {{from: string, by: number}?} */
  #step = null;
  #element;
  #catalog;

  /** @param {HTMLElement} element @param {Catalog} catalog */
  constructor(element, catalog) {
    this.#element = element;
    this.#catalog = catalog;
    this.#more.onclick = () => catalog.more();
  }

  /** Opens a thread's neighbour at the next show. @param {string} from "" for the one before the first @param {1 | -1} by */
  step(from, by) {
    this.#step = { from, by };
  }

  /** @param {string} open the id of the open thread */
  show(open) {
    const { listing, filter, limit, listed } = this.#catalog;
    const all = tree(listed);
    const more = all.length > limit || Boolean(listing.value?.more);
    this.#rows = all.slice(0, limit);
    const links = this.#rows.map((row) => this.#link(row, open));
    this.#links.sweep();

    const damage = listing.value?.damaged && "Some threads are damaged, and are not listed. “steno verify” names them.";
    fill(this.#problem, listing.problem ? `The list is not up to date: ${listing.problem}.` : damage);
    fill(this.#note,
      listing.value && !listing.pending && links.length === 0 && h("p.edge", {}, filter ? "No thread matches." : "No threads yet."),
      filter && h("a.onward", { href: link({ view: "search", q: filter }) }, `Search all transcripts for “${filter}”`));
    arrange(this.#element, [this.#problem, ...links, more ? this.#more : [], this.#note].flat());

    const current = links.find((element) => element.ariaCurrent);
    if (current && open !== this.#revealed) current.scrollIntoView({ block: "nearest" });
    if (current) this.#revealed = open;
    if (!listing.pending) this.#takeStep(more && !listing.problem);
  }

  /** @param {Row} row @param {string} open */
  #link({ thread, depth }, open) {
    const element = this.#links.use(thread.id, () => h("a.thread", { href: linkTo(thread.id) }));
    const state = stateOf(thread);
    const name = nameOf(thread);
    element.ariaCurrent = thread.id === open ? "page" : null;
    element.dataset.state = state;
    element.dataset.depth = String(Math.min(depth, 3));
    const origin = kindOf(thread) || dotted(lastPart(thread.project), thread.agent);
    fill(element,
      h("span.dot"),
      h("span.name", { title: name, dir: direction(name) }, name),
      h("span.meta", {}, dotted(state !== "completed" && state !== "idle" && state, origin, ago(thread.updated))));
    return element;
  }

  /** @param {boolean} more whether older threads can be loaded */
  #takeStep(more) {
    if (!this.#step) return;
    const { from, by } = this.#step;
    const at = this.#rows.findIndex(({ thread }) => thread.id === from);
    const older = at < 0 && !this.#catalog.filter && this.#catalog.threads.has(from);
    if (more && (older || at + by === this.#rows.length)) return this.#catalog.more();
    this.#step = null;
    const row = this.#rows[at + by];
    if (row) location.hash = linkTo(row.thread.id);
  }
}
