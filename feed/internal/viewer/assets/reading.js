// The open thread: its end, as much before that as the reader has asked for, and
// whatever arrives.

import { FeedError, messageOf, request, threadPath } from "./api.js";
import { Fold } from "./fold.js";

/** @import {Envelope, Frame} from "./types.js" */
/** @import {Socket} from "./socket.js" */

const pageSize = 200;
const searchSize = 1000;

export class Reading {
  fold = new Fold();
  loaded = false;
  /** Whether there is more before what is loaded. */
  hasEarlier = false;
  /** Why the thread is not followed, or not loaded further. */
  problem = "";

  /** @type {Envelope[]} The canonical ones, with no gap. */
  #envelopes = [];
  #loading = false;
  #closed = false;
  #acked = false;
  #socket;
  #changed;

  /** @param {string} id @param {Socket} socket @param {() => void} changed */
  constructor(id, socket, changed) {
    this.id = id;
    this.#socket = socket;
    this.#changed = changed;
  }

  /** Loads the end if need be, and follows from there. Call it again for each new connection. */
  async follow() {
    this.problem = "";
    this.#acked = false;
    if (!this.loaded && !(await this.#load(pageSize))) return;
    if (!this.#closed) this.#socket.send({ type: "subscribe", thread: this.id, from: this.#next });
  }

  close() {
    this.#closed = true;
    if (this.loaded) this.#socket.send({ type: "unsubscribe", thread: this.id });
  }

  /** Loads the page before what is loaded. @param {boolean} [far] a long page, to find a turn */
  async earlier(far) {
    if (this.hasEarlier && !this.problem) await this.#load(far ? searchSize : pageSize);
  }

  /** @param {Frame} frame one about this thread */
  take(frame) {
    if (frame.type === "ack") {
      this.#acked = true;
    } else if (frame.type === "error") {
      this.problem = frame.error.message;
      if (frame.error.code === "deleted") this.#reset();
      if (frame.error.code === "unavailable") this.#socket.retry();
      // The store holds less than the page does, so it is another store.
      if (frame.error.code === "bad_cursor") this.#reset().follow();
    } else if (this.#acked && (frame.type === "recovery" || frame.type === "live")) {
      for (const e of frame.envelopes) {
        if (!e.ephemeral && e.seq !== this.#next) return this.#socket.retry();
        if (!e.ephemeral) this.#envelopes.push(e);
        this.fold.add(e);
      }
    }
    this.#changed();
  }

  get #next() {
    return (this.#envelopes.at(-1)?.seq ?? -1) + 1;
  }

  #reset() {
    this.#envelopes = [];
    this.fold = new Fold();
    this.loaded = this.hasEarlier = false;
    return this;
  }

  /** Reports whether it loaded a page. @param {number} limit */
  async #load(limit) {
    if (this.#loading) return false;
    this.#loading = true;
    const before = this.#envelopes[0]?.seq ?? Number.MAX_SAFE_INTEGER;
    try {
      const page = await request(`${threadPath(this.id)}/history?before=${before}&limit=${limit}`);
      this.#prepend(page.envelopes);
      this.hasEarlier = page.has_more;
      return (this.loaded = true);
    } catch (error) {
      // A thread that does not exist yet can be waited for.
      if (!this.loaded && error instanceof FeedError && error.status === 404) return (this.loaded = true);
      this.problem = messageOf(error);
      // The next connection loads it again.
      if (!this.#closed && (!(error instanceof FeedError) || error.status > 500)) this.#socket.retry();
      return false;
    } finally {
      this.#loading = false;
      this.#changed();
    }
  }

  /** A fold only goes forwards, so it starts again. @param {Envelope[]} earlier */
  #prepend(earlier) {
    const streaming = this.fold.streaming();
    this.#envelopes = earlier.concat(this.#envelopes);
    this.fold = new Fold();
    for (const e of this.#envelopes.concat(streaming)) this.fold.add(e);
  }
}
