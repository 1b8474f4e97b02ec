// The part of a thread that is loaded: its end or the place that a link names, as much
// around that as the reader has asked for, and whatever arrives.

import { FeedError, messageOf } from "./api.js";
import { Fold } from "./fold.js";

/** @import {Envelope, Frame, Trees} from "./types.js" */
/** @import {Socket} from "./socket.js" */
/** @import {Source} from "./source.js" */

const pageSize = 200;
/** How much is loaded before a place that a link names. */
const leadIn = 40;

export class Reading {
  fold = new Fold();
  loaded = false;
  /** Whether there is more before, and after, what is loaded. */
  hasEarlier = false;
  hasLater = false;
  removed = false;
  /** Why the thread is not followed, or not loaded further. */
  problem = "";

  /** @type {Envelope[]} The canonical ones, with no gap. */
  #envelopes = [];
  /** Counts the loads, so that one which another has replaced is dropped. */
  #loads = 0;
  #loading = false;
  #wanted = false;
  #acked = false;
  #source;
  #socket;
  #changed;

  /** @param {string} id @param {Source} source @param {Socket?} socket @param {() => void} changed */
  constructor(id, source, socket, changed) {
    this.id = id;
    this.#source = source;
    this.#socket = socket;
    this.#changed = changed;
  }

  /** Follows the thread whenever its end is loaded. Call it again for each new connection. */
  follow() {
    this.#wanted = true;
    this.problem = "";
    if (this.hasLater) this.later();
    else this.#subscribe();
  }

  pause() {
    this.#wanted = false;
    this.#unsubscribe();
  }

  /** @param {number} seq */
  has(seq) {
    return seq >= (this.#envelopes[0]?.seq ?? Infinity) && seq < this.#next;
  }

  /** Loads the end, or the part around an envelope, in place of what is loaded. @param {number} [seq] */
  async open(seq) {
    this.#unsubscribe();
    const earlier = this.#history({ before: seq ?? Number.MAX_SAFE_INTEGER, limit: seq === undefined ? pageSize : leadIn });
    const later = seq === undefined ? null : this.#history({ from: seq, limit: pageSize });
    await this.#load(Promise.all([earlier, later]), ([before, after]) => {
      this.#envelopes = before.envelopes.concat(after?.envelopes ?? []);
      this.hasEarlier = before.has_more;
      this.hasLater = Boolean(after?.has_more);
      this.loaded = true;
      this.#refold([]);
    });
    this.#subscribe();
  }

  async earlier() {
    if (!this.hasEarlier || this.#loading || this.problem) return;
    await this.#load(this.#history({ before: this.#envelopes[0].seq, limit: pageSize }), (page) => {
      this.#envelopes = page.envelopes.concat(this.#envelopes);
      this.hasEarlier = page.has_more;
      this.#refold(this.fold.streaming());
    });
  }

  async later() {
    if (!this.hasLater || this.#loading || this.problem) return;
    await this.#load(this.#history({ from: this.#next, limit: pageSize }), (page) => {
      page.envelopes.forEach((e) => this.#add(e));
      this.hasLater = page.has_more;
    });
    this.#subscribe();
  }

  /** Drops what is loaded, which the store no longer has. */
  startOver() {
    this.#clear();
    this.open();
  }

  /** @param {Frame} frame one about this thread */
  take(frame) {
    if (frame.type === "ack") {
      this.#acked = this.#wanted && !this.hasLater;
    } else if (frame.type === "error") {
      this.#fail(frame.error.code, frame.error.message);
    } else if (frame.type === "viewer.closing") {
      this.#adopt(frame.trees);
    } else if (this.#acked && (frame.type === "recovery" || frame.type === "live")) {
      frame.envelopes.every((e) => this.#receive(e));
    }
    this.#changed();
  }

  get #next() {
    return (this.#envelopes.at(-1)?.seq ?? -1) + 1;
  }

  /** It asks for its last envelope again, to learn whether the store is still the same. */
  #subscribe() {
    if (!this.#wanted || !this.loaded || this.hasLater || this.problem) return;
    this.#acked = false;
    this.#socket?.send({ type: "subscribe", thread: this.id, from: Math.max(0, this.#next - 1), viewer: true });
  }

  #unsubscribe() {
    this.#acked = false;
    if (this.loaded) this.#socket?.send({ type: "unsubscribe", thread: this.id });
  }

  /** Reports whether the subscription goes on. @param {Envelope} e */
  #receive(e) {
    if (e.ephemeral || e.seq === this.#next) {
      this.#add(e);
      return true;
    }
    const known = this.#envelopes.findLast(({ seq }) => seq === e.seq);
    if (known && e.key === known.key && e.timestamp_iso === known.timestamp_iso) return true;
    this.startOver();
    return false;
  }

  /** @param {Envelope} e */
  #add(e) {
    this.removed = false;
    if (!e.ephemeral) this.#envelopes.push(e);
    this.fold.add(e);
  }

  /** @param {Trees} trees */
  #adopt(trees) {
    for (const e of this.#envelopes) e.tree = trees[e.seq];
    this.#refold(this.fold.streaming());
  }

  /** @param {string} code @param {string} message */
  #fail(code, message) {
    // The store has less of the thread than the page does: it was removed, or this is another store.
    if (code === "deleted" || code === "bad_cursor") return this.startOver();
    // A token with labels cannot wait for a removed thread to return.
    if (code === "forbidden" && this.removed) return;
    this.problem = message;
    if (code === "forbidden") this.#clear();
    if (code === "unavailable") this.#socket?.retry();
  }

  #clear() {
    this.#envelopes = [];
    this.#refold([]);
    this.hasEarlier = false;
    this.hasLater = false;
  }

  /** A fold only goes forwards, so it starts again. @param {Envelope[]} streaming */
  #refold(streaming) {
    this.fold = new Fold();
    for (const e of this.#envelopes.concat(streaming)) this.fold.add(e);
  }

  /** A thread that does not exist has an empty history, and can be waited for. @param {Parameters<Source["history"]>[1]} range */
  async #history(range) {
    try {
      return await this.#source.history(this.id, range);
    } catch (error) {
      if (!(error instanceof FeedError) || (error.status !== 404 && error.code !== "bad_cursor")) throw error;
      this.removed = error.code === "deleted";
      return { envelopes: [], has_more: false };
    }
  }

  /** @template T @param {Promise<T>} pages @param {(pages: T) => void} use */
  async #load(pages, use) {
    this.#loads++;
    const load = this.#loads;
    this.#loading = true;
    const [result] = await Promise.allSettled([pages]);
    if (load !== this.#loads) return;
    this.#loading = false;
    this.problem = result.status === "rejected" ? messageOf(result.reason) : "";
    if (result.status === "fulfilled") use(result.value);
    // The next connection loads it again.
    else if (this.#socket?.state === "live" && !(result.reason?.status <= 500)) this.#socket.retry();
    this.#changed();
  }
}
