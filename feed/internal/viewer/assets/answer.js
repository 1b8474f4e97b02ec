// The server's latest answer to a question, which is asked again as the store changes.

import { messageOf } from "./api.js";

const shortestRest = 500;
/** After an answer, the server gets this many times as long as it took for other work. */
const restFactor = 4;

/** @template T */
export class Answer {
  /** @type {T?} It stays until the next comes. */
  value = null;
  /** Why the last attempt failed. */
  problem = "";
  /** Whether the question is new, so that value is not its answer yet. */
  pending = false;

  /** @type {((signal: AbortSignal) => Promise<T>)?} */
  #question = null;
  #abort = new AbortController();
  /** Whether it is asking, or resting after that. */
  #busy = false;
  #stale = false;
  #changed;

  /** @param {() => void} changed */
  constructor(changed) {
    this.#changed = changed;
  }

  /** Asks at once, and drops the question before. @param {(signal: AbortSignal) => Promise<T>} question */
  ask(question) {
    this.stop();
    this.#question = question;
    this.pending = true;
    this.refresh();
  }

  /** Asks again, as soon as the server has had its rest. */
  async refresh() {
    this.#stale = true;
    if (this.#busy || !this.#question) return;
    this.#busy = true;
    this.#stale = false;
    const { signal } = this.#abort;
    const began = performance.now();
    const [result] = await Promise.allSettled([this.#question(signal)]);
    if (signal.aborted) return;
    if (result.status === "fulfilled") this.value = result.value;
    else if (this.pending) this.value = null;
    this.problem = result.status === "rejected" ? messageOf(result.reason) : "";
    this.pending = false;
    this.#changed();
    setTimeout(() => {
      if (signal.aborted) return;
      this.#busy = false;
      if (this.#stale) this.refresh();
    }, Math.max(shortestRest, restFactor * (performance.now() - began)));
  }

  /** Asks no more. @param {T?} [value] the last answer */
  stop(value = this.value) {
    this.#abort.abort();
    this.#abort = new AbortController();
    this.#question = null;
    this.#busy = false;
    this.value = value;
    this.problem = "";
    this.pending = false;
  }
}
