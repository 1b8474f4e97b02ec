// Draws one turn: its link, its items, and how it ended.

import { arrange, fill, h, Keyed } from "./dom.js";
import { dotted, duration, moment, short } from "./format.js";
import { ItemView } from "./item.js";
import { linkTo } from "./route.js";

/** @import {Turn} from "./fold.js" */
/** @import {Thread} from "./types.js" */

const endings = new Map([
  ["interrupted", ["Interrupted", "warn"]],
  ["failed", ["Failed", "bad"]],
  ["lost", ["The recording ended before the turn did", "bad"]],
]);

export class TurnView {
  #head = h("h2");
  #body = h("div.items");
  #foot = h("footer");
  element = h("section.turn", { tabindex: -1 }, this.#head, this.#body, this.#foot);
  /** @type {Keyed<ItemView>} */
  #items = new Keyed();
  /** @type {unknown[]} What it was last drawn from. */
  #drawn = [];
  #threadID;
  #changed;

  /** @param {string} threadID @param {() => void} changed asks for a call of show */
  constructor(threadID, changed) {
    this.#threadID = threadID;
    this.#changed = () => {
      this.#drawn = [];
      changed();
    };
  }

  /**
   * @param {Turn} turn
   * @param {Thread | undefined} thread
   * @param {boolean} overtaken whether a later turn has started
   * @param {number} [linked] the seq of an envelope whose item is to be marked
   */
  show(turn, thread, overtaken, linked) {
    const open = !turn.end && !overtaken && thread?.turn_id === turn.id;
    const running = open && Boolean(thread?.in_flight);
    const unrecorded = open && Boolean(thread?.unrecorded);
    const state = [turn, turn.revision, running, unrecorded, overtaken, thread?.cwd, linked];
    if (state.every((part, i) => part === this.#drawn[i])) return;
    this.#drawn = state;

    arrange(this.#body, turn.items().map((item) => {
      const e = item.envelope;
      const key = e.item_id || e.tool_call_id ? item.id : e.key ?? `${e.kind} ${e.seq}`;
      const view = this.#items.use(key, () => new ItemView(e.kind, this.#changed));
      view.show(item, thread?.cwd ?? "", [e, item.result].some((part) => part && !part.ephemeral && part.seq === linked));
      return view.element;
    }));
    this.#items.sweep();

    if (!turn.id) return;
    this.element.dataset.turn = turn.id;
    fill(this.#head, h("a", { href: linkTo(this.#threadID, turn.id), title: "Link to this turn" }, moment(turn.time) || "Turn"));
    if (unrecorded) fill(this.#foot, h("div.note.bad", {}, h("strong", {}, "Nothing records this turn any more")));
    else fill(this.#foot, running ? h("span.running", {}, "Working") : ending(turn, overtaken));
  }
}

/** @param {Turn} turn @param {boolean} overtaken */
function ending(turn, overtaken) {
  const { end, bill, started } = turn;
  if (!end) return started && overtaken && h("div.note.bad", {}, h("strong", {}, "The turn never ended"));
  const [label, tone] = endings.get(end.end_reason ?? "") ?? [];
  const bills = [...bill].map(([model, t]) => dotted(model, `${short(t.input)} in`, `${short(t.output)} out`));
  const said = turn.items().some(({ envelope: e }) => e.note === "error" && e.text === end.text);
  return [
    label && h(`div.note.${tone}`, {}, h("strong", {}, label), " ", h("span.plain", {}, !said && end.text)),
    // Without the turn's start, some of its bills may not be loaded.
    h("span.muted", {}, dotted(duration(end.details?.duration_ms), ...(started ? bills : []), origin(turn))),
  ];
}

/** It is said once for a turn, since every item of an imported thread is recovered. @param {Turn} turn */
function origin(turn) {
  if (turn.recovered) return "read from history";
  return turn.items().some(({ envelope, result }) => envelope.recovered || result?.recovered) && "partly read from history";
}
