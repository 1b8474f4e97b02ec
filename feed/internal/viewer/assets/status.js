// Tells the reader how the connection stands, and asks for a token when it is refused.

import { offer } from "./access.js";
import { byID, fill, h } from "./dom.js";

/** @import {Socket} from "./socket.js" */

const states = { connecting: "Connecting", live: "Live", reconnecting: "Reconnecting", stopped: "Stopped", refused: "No access" };
const dialog = /** @type {HTMLDialogElement} */ (byID("access"));
const field = /** @type {HTMLInputElement} */ (byID("token"));

/** @param {Socket} socket */
export function setUpAccess(socket) {
  byID("access-form").onsubmit = (event) => {
    event.preventDefault();
    offer(field.value);
    field.value = "";
    socket.connect();
  };
  dialog.onclose = () => showStatus(socket);
  // Another tab may have been given a good token.
  addEventListener("storage", () => socket.state === "refused" && socket.connect());
}

/** @param {Socket} socket */
export function showStatus({ state, refusal, site }) {
  const over = state === "stopped" && site.run;
  byID("connection").dataset.state = over ? "over" : state;
  fill(byID("connection"), over ? "Ended" : states[state]);
  fill(byID("banner"), state === "stopped" && [
    h("strong", {}, over ? "The run is over." : "steno has stopped serving this page."),
    over ? " Its transcript is stored. To read on, run " : " What was recorded is stored. To read on, run ",
    h("code", {}, "steno serve"),
    " and open its link.",
  ]);
  fill(byID("refusal"), refusal);
  if (state !== "refused") dialog.close();
  else if (!dialog.open) dialog.showModal();
}
