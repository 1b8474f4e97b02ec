// The list of threads: the pages loaded so far, kept current by the socket.

import { request, threadPath } from "./api.js";

/** @import {Thread} from "./types.js" */

export class Catalog {
  /** @type {Map<string, Thread>} */
  threads = new Map();
  loaded = false;
  /** Where the next page begins; "" if there is none. */
  cursor = "";
  /** @type {Set<string>} A page that was under way may still hold these. */
  #deleted = new Set();
  /** @type {Set<string>} What this connection has told of. */
  #confirmed = new Set();
  #paging = false;
  #changed;

  /** @param {() => void} changed */
  constructor(changed) {
    this.#changed = changed;
  }

  /** Starts over from the first page, since changes were missed without a connection. */
  async reload() {
    this.#confirmed.clear();
    this.#deleted.clear();
    await this.#page("");
    for (const id of this.threads.keys()) if (!this.#confirmed.has(id)) this.threads.delete(id);
    this.loaded = true;
  }

  async more() {
    if (this.#paging || !this.cursor) return;
    this.#paging = true;
    await this.#page(this.cursor).finally(() => (this.#paging = false));
  }

  /** Loads a thread that no page has given yet. @param {string} id */
  async find(id) {
    if (this.#confirmed.has(id)) return;
    // The thread's own view reports why it cannot be had.
    await request(threadPath(id)).then((thread) => this.#merge([thread]), () => {});
  }

  /** @param {Thread[]} threads @param {string[]} deleted */
  apply(threads, deleted) {
    for (const id of deleted) {
      this.#deleted.add(id);
      this.threads.delete(id);
    }
    for (const { id } of threads) this.#deleted.delete(id);
    this.#merge(threads);
  }

  /** @param {string} cursor */
  async #page(cursor) {
    const page = await request(`api/v1/threads?limit=100${cursor && `&cursor=${encodeURIComponent(cursor)}`}`);
    this.cursor = page.has_more ? page.next : "";
    this.#merge(page.threads);
  }

  /** @param {Thread[]} threads */
  #merge(threads) {
    for (const thread of threads) {
      const known = this.#confirmed.has(thread.id) ? this.threads.get(thread.id) : undefined;
      if (this.#deleted.has(thread.id) || (known && known.next_seq > thread.next_seq)) continue;
      this.threads.set(thread.id, thread);
      this.#confirmed.add(thread.id);
    }
    this.#changed();
  }
}
