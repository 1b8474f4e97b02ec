// The list of threads: the pages loaded so far, kept current by the socket.

import { Answer } from "./answer.js";
import { queryOf, request } from "./api.js";
import { threadPath } from "./source.js";

/** @import {Thread} from "./types.js" */
/** @typedef {{threads: Thread[], more: boolean, damaged: boolean}} Listing The newest threads that match. */

export const pageSize = 100;
const largestPage = 1000;

export class Catalog {
  /** @type {Map<string, Thread>} Every thread that the page has heard of. */
  threads = new Map();
  /** @type {Answer<Listing>} */
  listing;
  filter = "";
  /** How many threads the list is to show. */
  limit = pageSize;
  /** @type {Set<string>} A page that was under way may still hold these. */
  #deleted = new Set();
  /** @type {Set<string>} What this connection has told of. */
  #confirmed = new Set();
  #changed;

  /** @param {() => void} changed */
  constructor(changed) {
    this.#changed = changed;
    this.listing = new Answer(changed);
  }

  /** The threads for the list. Only the server knows which match a filter. */
  get listed() {
    if (!this.filter) return [...this.threads.values()];
    return this.listing.value?.threads.flatMap(({ id }) => this.threads.get(id) ?? []) ?? [];
  }

  /** Loads as much again, since changes were missed without a connection. */
  reload() {
    this.#confirmed.clear();
    this.#deleted.clear();
    this.#ask();
  }

  /** @param {string} filter */
  narrow(filter) {
    this.filter = filter.trim();
    this.limit = pageSize;
    this.#ask();
  }

  more() {
    if (this.listing.pending) return;
    this.limit += pageSize;
    this.#ask();
  }

  /** Forgets everything. */
  clear() {
    this.threads.clear();
    this.#confirmed.clear();
    this.listing.stop(null);
  }

  /** Loads a thread that no page has given yet. @param {string} id */
  async find(id) {
    if (this.#confirmed.has(id)) return;
    // The thread's own page reports why it cannot be had.
    await request(threadPath(id)).then((thread) => this.merge([thread]), () => {});
  }

  /** @param {Thread[]} threads @param {string[]} deleted */
  apply(threads, deleted) {
    for (const id of deleted) {
      this.#deleted.add(id);
      this.threads.delete(id);
    }
    for (const { id } of threads) this.#deleted.delete(id);
    this.merge(threads);
    if (this.filter) this.listing.refresh();
  }

  /** @param {Thread[]} threads */
  merge(threads) {
    for (const thread of threads) {
      const known = this.#confirmed.has(thread.id) ? this.threads.get(thread.id) : undefined;
      if (this.#deleted.has(thread.id) || (known && known.next_seq > thread.next_seq)) continue;
      this.threads.set(thread.id, thread);
      this.#confirmed.add(thread.id);
    }
    this.#changed();
  }

  #ask() {
    this.listing.ask(async (signal) => {
      const listing = await load(this.filter, this.limit, signal);
      this.merge(listing.threads);
      for (const id of this.threads.keys()) if (!this.#confirmed.has(id)) this.threads.delete(id);
      return listing;
    });
  }
}

/** @param {string} filter @param {number} limit @param {AbortSignal} signal @returns {Promise<Listing>} */
async function load(filter, limit, signal) {
  /** @type {Thread[]} */
  const threads = [];
  let page;
  do {
    const query = queryOf({ q: filter || null, limit: Math.min(limit - threads.length, largestPage), cursor: page?.next });
    page = await request(`api/v1/threads?${query}`, { signal });
    threads.push(...page.threads);
  } while (page.has_more && threads.length < limit);
  return { threads, more: page.has_more, damaged: Boolean(page.damaged) };
}
