// The live connection, which comes back by itself.

import { Refusal, signIn } from "./access.js";
import { dial } from "./api.js";

/** @import {Frame, Site} from "./types.js" */

const pingEvery = 15_000;
const firstWait = 250;
const longestWait = 5000;
/** The close code of a feed that is closing. */
const goingAway = 1001;

export class Socket {
  /** @type {"connecting" | "live" | "reconnecting" | "stopped" | "refused"} */
  state = "connecting";
  /** Why it was refused. */
  refusal = "";
  /** @type {Site} */
  site = { run: false };
  /** @type {WebSocket?} */
  #ws = null;
  /** Counts the connections given up, so that a late answer about one is dropped. */
  #attempt = 0;
  #wait = firstWait;
  #timer = 0;
  #onFrame;
  #onState;

  /** @param {(frame: Frame) => void} onFrame @param {() => void} onState */
  constructor(onFrame, onState) {
    this.#onFrame = onFrame;
    this.#onState = onState;
  }

  /** Connects afresh. Each connection begins with a hello, and with no subscriptions. */
  async connect() {
    this.#hangUp();
    const attempt = this.#attempt;
    // A socket that fails does not say why; a request does.
    const answer = await signIn().catch((/** @type {Error} */ error) => error);
    if (attempt !== this.#attempt) return;
    if (answer instanceof Refusal) {
      this.refusal = answer.message;
      this.#set("refused");
    } else if (answer instanceof Error) {
      this.retry();
    } else {
      this.site = answer;
      this.#open();
    }
  }

  /** Gives up this connection, and makes another after a wait that grows. @param {number} [code] its close code */
  retry(code) {
    this.#hangUp();
    this.#set(code === goingAway || this.state === "stopped" ? "stopped" : "reconnecting");
    // Whatever takes a finished run's port is another run, with another token.
    if (this.state === "stopped" && this.site.run) return;
    this.#timer = setTimeout(() => this.connect(), this.#wait * (0.75 + Math.random() / 2));
    this.#wait = Math.min(this.#wait * 2, longestWait);
  }

  /** Drops the message while there is no connection. @param {object} message */
  send(message) {
    if (this.state === "live" && this.#ws?.readyState === WebSocket.OPEN) this.#ws.send(JSON.stringify(message));
  }

  #open() {
    let heard = true;
    this.#ws = dial();
    this.#ws.onclose = ({ code }) => this.retry(code);
    this.#ws.onmessage = ({ data }) => {
      /** @type {Frame} */
      const frame = JSON.parse(data);
      heard = true;
      if (frame.type === "hello") this.#set("live");
      this.#onFrame(frame);
    };
    this.#timer = setInterval(() => {
      if (!heard) return this.retry();
      if (this.state === "live") this.#wait = firstWait;
      heard = false;
      this.send({ type: "ping" });
    }, pingEvery);
  }

  #hangUp() {
    this.#attempt++;
    clearTimeout(this.#timer);
    if (this.state === "live") this.state = "connecting";
    if (!this.#ws) return;
    this.#ws.onclose = null;
    this.#ws.onmessage = null;
    this.#ws.close();
    this.#ws = null;
  }

  /** @param {Socket["state"]} state */
  #set(state) {
    this.state = state;
    this.#onState();
  }
}
