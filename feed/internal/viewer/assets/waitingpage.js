// What the link of a run shows until the run has a thread.

import { fill, h } from "./dom.js";
import { empty } from "./layout.js";

/** @import {Page} from "./layout.js" */
/** @import {Socket} from "./socket.js" */

/** @implements {Page} */
export class WaitingPage {
  kind = "waiting";
  title = "A new run";
  subtitle = "";
  element = h("div.sheet");
  #socket;

  /** @param {Socket} socket */
  constructor(socket) {
    this.#socket = socket;
  }

  go() {}
  leave() {}
  reconnected() {}
  refresh() {}
  focus() {}

  show() {
    fill(this.element, this.#socket.state !== "stopped" && empty("Waiting for the agent to start", "Its thread opens here by itself."));
  }
}
