// The live connection, which comes back by itself.

import { dial, FeedError, request } from "./api.js";

/** @import {Frame} from "./types.js" */

const pingEvery = 15_000;
const firstWait = 250;
const longestWait = 5000;

export class Socket {
  /** @type {"connecting" | "live" | "reconnecting" | "refused"} */
  state = "connecting";
  /** @type {WebSocket?} */
  #ws = null;
  #wait = firstWait;
  #timer = 0;
  #heard = true;
  #onFrame;
  #onState;

  /** @param {(frame: Frame) => void} onFrame @param {() => void} onState */
  constructor(onFrame, onState) {
    this.#onFrame = onFrame;
    this.#onState = onState;
  }

  /** Connects afresh. Each connection begins with a hello, and with no subscriptions. */
  connect() {
    this.#hangUp();
    const ws = (this.#ws = dial());
    ws.onclose = () => this.retry();
    ws.onmessage = ({ data }) => {
      /** @type {Frame} */
      const frame = JSON.parse(data);
      this.#heard = true;
      if (frame.type === "hello") this.#set("live");
      this.#onFrame(frame);
    };
    this.#heard = true;
    this.#timer = setInterval(() => {
      if (!this.#heard) return this.retry();
      if (this.state === "live") this.#wait = firstWait;
      this.#heard = false;
      this.send({ type: "ping" });
    }, pingEvery);
  }

  /** Gives up this connection, and makes another after a wait that grows. */
  retry() {
    this.#hangUp();
    this.#set("reconnecting");
    const timer = (this.#timer = setTimeout(async () => {
      // A socket that fails does not say why; a request does.
      const error = await request("api/v1/threads?limit=1").catch((error) => error);
      if (timer !== this.#timer) return;
      if (error instanceof FeedError && error.status === 401) this.#set("refused");
      else this.connect();
    }, this.#wait * (0.75 + Math.random() / 2)));
    this.#wait = Math.min(this.#wait * 2, longestWait);
  }

  /** Drops the message while there is no connection. @param {object} message */
  send(message) {
    if (this.state === "live" && this.#ws?.readyState === WebSocket.OPEN) this.#ws.send(JSON.stringify(message));
  }

  #hangUp() {
    clearTimeout(this.#timer);
    if (this.state !== "reconnecting") this.state = "connecting";
    if (!this.#ws) return;
    this.#ws.onclose = this.#ws.onmessage = null;
    this.#ws.close();
    this.#ws = null;
  }

  /** @param {Socket["state"]} state */
  #set(state) {
    this.state = state;
    this.#onState();
  }
}
