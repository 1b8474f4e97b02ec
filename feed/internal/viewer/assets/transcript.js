// Draws the loaded part of a thread, and loads more as the reader nears either end of it.

import { arrange, fill, h, Keyed } from "./dom.js";
import { highlight } from "./highlight.js";
import { Scroller } from "./scroller.js";
import { TurnView } from "./turn.js";

/** @import {Reading} from "./reading.js" */
/** @import {Thread} from "./types.js" */

/**
 * @typedef {object} Target What a link names.
 * @property {string} [turn]
 * @property {number} [item] the seq of one of its envelopes
 * @property {string} [words] to mark in the item
 * @property {boolean} [start] the thread's beginning
 */

export class TranscriptView {
  #top = h("p.edge");
  #list = h("div");
  #bottom = h("p.edge");
  #pane = h("div.pane", { tabindex: 0, role: "region", "aria-label": "Transcript" }, h("div.column", {}, this.#top, this.#list, this.#bottom));
  #notice = h("p.notice", { role: "alert" });
  #latest = h("button.latest", { hidden: "" }, "↓ Latest");
  element = h("div.transcript", {}, this.#notice, this.#pane, this.#latest);
  /** @type {Keyed<TurnView>} */
  #turns = new Keyed();
  /** @type {Target} */
  #target = {};
  /** Whether the target is still to be scrolled to. */
  #seeking = false;
  #missed = false;
  #reading;
  #changed;

  /** @param {Reading} reading @param {() => void} changed asks for a call of show */
  constructor(reading, changed) {
    this.#reading = reading;
    this.#changed = changed;
    this.scroller = new Scroller(this.#pane, changed);
    this.#latest.onclick = () => this.toEnd();
    this.#notice.addEventListener("click", ({ target }) => target instanceof HTMLButtonElement && location.reload());
  }

  focus() {
    this.#pane.focus({ preventScroll: true });
  }

  /** Scrolls to what has just been loaded for a link. @param {Target} target */
  goTo(target) {
    this.#target = target;
    this.#seeking = Object.keys(target).length > 0;
    this.#missed = false;
    this.#changed();
  }

  async toEnd() {
    if (this.#reading.hasLater) await this.#reading.open();
    this.scroller.toEnd();
  }

  /** @param {Thread | undefined} thread @param {string[]} reverted turns, which may be taken back in a part that is not loaded */
  show(thread, reverted) {
    const reading = this.#reading;
    const { turn, words } = this.#target;
    this.scroller.partial = reading.hasLater;
    this.scroller.keep(() => this.#draw(thread, reverted));

    const marked = this.#list.querySelector(".target");
    if (this.#seeking && reading.loaded) {
      this.#seeking = false;
      this.#missed = !marked && !this.#target.start;
      if (!this.#missed) this.scroller.reveal(marked instanceof HTMLElement ? marked : this.#list);
      if (words) this.scroller.include(highlight(marked, words));
    }
    highlight(marked, words);
    const takenBack = turn && (reverted.includes(turn) || reading.fold.placed().some((t) => t.id === turn && t.reverted));
    if (reading.problem) fill(this.#notice, `Not up to date: ${reading.problem}. `, h("button", {}, "Reload"));
    else if (takenBack) fill(this.#notice, "The linked turn was taken back.");
    else if (this.#missed && !marked && thread) fill(this.#notice, turn ? "This thread has no such turn." : "The linked item is not in the transcript. Its turn may have been taken back.");
    else fill(this.#notice);

    this.#latest.hidden = this.scroller.following;
    if (this.scroller.nearTop) reading.earlier();
    if (this.scroller.nearBottom) reading.later();
  }

  /** @param {Thread | undefined} thread @param {string[]} reverted */
  #draw(thread, reverted) {
    const { id, fold, loaded, hasEarlier, hasLater, removed, problem } = this.#reading;
    const turns = fold.turns().filter((turn) => !reverted.includes(turn.id));
    const latest = turns.findLastIndex((turn) => turn.started);
    arrange(this.#list, turns.map((turn, i) => {
      const view = this.#turns.use(turn.id || `outside ${turn.seq}`, () => new TurnView(id, this.#changed));
      view.show(turn, thread, i < latest, this.#target.item);
      view.element.classList.toggle("target", turn.id === this.#target.turn);
      return view.element;
    }));
    this.#turns.sweep();
    fill(this.#bottom, hasLater && !problem && "Loading…");
    if (problem) fill(this.#top);
    else if (!loaded || hasEarlier) fill(this.#top, "Loading…");
    else if (removed) fill(this.#top, "This thread was removed from the store.");
    else fill(this.#top, turns.length === 0 && (thread ? "Nothing has been said yet." : "There is no such thread yet."));
  }
}
