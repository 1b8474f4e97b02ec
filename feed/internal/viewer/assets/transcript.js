// Draws the open thread, and loads more of it as the reader nears the top.

import { arrange, fill, h, Keyed } from "./dom.js";
import { Scroller } from "./scroller.js";
import { TurnView } from "./turn.js";

/** @import {Reading} from "./reading.js" */
/** @import {Thread} from "./types.js" */

export class TranscriptView {
  #top = h("p.edge");
  #list = h("div");
  #pane = h("div.pane", { tabindex: 0, role: "region", "aria-label": "Transcript" }, h("div.column", {}, this.#top, this.#list));
  #notice = h("p.notice", { role: "alert" });
  #latest = h("button.latest", { hidden: "" }, "↓ Latest");
  element = h("div.transcript", {}, this.#notice, this.#pane, this.#latest);
  /** @type {Keyed<TurnView>} */
  #turns = new Keyed();
  /** The turn that a link names, and whether it is still to be found. */
  #target = { id: "", pending: false, problem: "" };
  #changed;

  /** @param {Reading} reading @param {() => void} changed asks for a call of show */
  constructor(reading, changed) {
    this.reading = reading;
    this.#changed = changed;
    this.scroller = new Scroller(this.#pane, changed);
    this.#latest.onclick = () => this.scroller.toEnd();
    this.#notice.onclick = ({ target }) => target instanceof HTMLButtonElement && location.reload();
  }

  focus() {
    this.#pane.focus({ preventScroll: true });
  }

  /** Goes to a turn, loading as far back as that takes. @param {string} id "" for none */
  goTo(id) {
    this.#target = { id, pending: id !== "", problem: "" };
    this.#changed();
  }

  /** @param {Thread | undefined} thread */
  show(thread) {
    const { reading } = this;
    const target = this.#target;
    const wanted = target.pending ? reading.fold.placed().find((turn) => turn.id === target.id) : undefined;
    const searching = target.pending && reading.hasEarlier && !reading.problem && !wanted?.started && !wanted?.reverted;
    if (searching) {
      fill(this.#top, "Looking for the turn…");
      reading.earlier(true);
      return;
    }

    this.scroller.keep(() => this.#draw(thread));
    if (target.pending && reading.loaded && !reading.problem) {
      target.pending = false;
      const element = this.#list.querySelector(".target");
      if (element instanceof HTMLElement) this.scroller.reveal(element);
      else target.problem = wanted ? "The linked turn was taken back." : "This thread has no such turn.";
    }
    fill(this.#notice, reading.problem ? [`Not up to date: ${reading.problem} `, h("button", {}, "Reload")] : target.problem);
    this.#latest.hidden = this.scroller.following;
    if (this.scroller.nearTop) reading.earlier();
  }

  /** @param {Thread | undefined} thread */
  #draw(thread) {
    const { id, fold, loaded, hasEarlier, problem } = this.reading;
    const turns = fold.turns();
    const latest = turns.findLastIndex((turn) => turn.started);
    arrange(this.#list, turns.map((turn, i) => {
      const view = this.#turns.use(turn.id || `outside ${turn.seq}`, () => new TurnView(id, this.#changed));
      view.show(turn, thread, i < latest);
      view.element.classList.toggle("target", turn.id !== "" && turn.id === this.#target.id);
      return view.element;
    }));
    this.#turns.sweep();
    if (problem) fill(this.#top);
    else if (!loaded || hasEarlier) fill(this.#top, "Loading…");
    else fill(this.#top, turns.length === 0 && (thread ? "Nothing has been said yet." : "There is no such thread yet."));
  }
}
