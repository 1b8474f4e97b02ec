// Folds a thread's envelopes into turns and items, as Go's package transcript
// does. It touches nothing outside itself; a test holds the two folds equal.

/** @import {Envelope, Tokens} from "./types.js" */

/**
 * @typedef {object} Item A message, a thought, a plan, a note, or a call with its result.
 * @property {string} id names it while it is open; an id can be used again
 * @property {Envelope} envelope its latest state
 * @property {Envelope?} result a call's result or, if ephemeral, its output so far
 * @property {Turn} turn
 * @property {boolean} [hidden] it is a gap that was closed, or only corrects another envelope
 */

/** @typedef {Map<string, Tokens>} Bill The tokens that each model served. */

const itemKinds = ["user_message", "assistant_text", "assistant_thinking", "plan", "system_note", "tool_call", "tool_result"];

export class Turn {
  /** When it began, in milliseconds; 0 if unknown. */
  time = 0;
  /** The number of its first canonical envelope; -1 until there is one. */
  seq = -1;
  /** Grows whenever the turn or one of its items changes. */
  revision = 0;
  started = false;
  recovered = false;
  reverted = false;
  /** It was lost, and its real end turned up. */
  found = false;
  /** @type {Envelope?} */
  end = null;
  /** @type {Bill} */
  bill = new Map();
  /** @type {Item[]} */
  canonical = [];
  /** @type {Map<string, Item>} Drafts, and calls with output so far, in order of arrival. */
  live = new Map();

  /** @param {string} id "" for a run of items outside any turn */
  constructor(id) {
    this.id = id;
  }

  /** Whether nothing more can stream in it, but for a command's output. */
  get over() {
    return this.end !== null && !provisional(this.end);
  }

  /** Its items, with recovered ones placed by their time and drafts last. */
  items() {
    if (this.reverted) return [];
    return place(this.canonical, ({ envelope: e }) => ({ time: timeOf(e), recovered: e.recovered }))
      .filter(({ envelope: e, hidden }) => !hidden && !(this.found && e.note === "usage_unreported" && e.details?.reason === "lost"))
      .concat([...this.live.values()].filter((item) => item.envelope.ephemeral));
  }
}

export class Fold {
  title = "";
  contextUsed = 0;
  contextWindow = 0;

  /** @type {Turn[]} In order of their first canonical envelope. */
  #listed = [];
  /** @type {Map<string, Turn>} */
  #byID = new Map();
  /** @type {Map<string, {kind: string, replaceable: boolean, item?: Item, billed?: Turn}>} By key. */
  #facts = new Map();
  /** @type {Map<string, Item>} Known from ephemerals alone. */
  #drafts = new Map();
  /** @type {Map<string, Item[]>} Waiting for a result, oldest first. */
  #calls = new Map();
  /** @type {Map<string, Item>} Results waiting for their call to be recovered. */
  #orphans = new Map();
  /** @type {Map<string, number>} When the title and the context's size were last set. */
  #setAt = new Map();
  #next = 0;

  /** @param {Envelope} e the thread's next envelope, of either lane */
  add(e) {
    if (e.ephemeral) this.#addEphemeral(e);
    else this.#addCanonical(e);
  }

  /** The turns that stand. */
  turns() {
    const turns = this.placed().filter((t) => !t.reverted && (t.id || t.items().length > 0));
    const unlisted = [...this.#drafts.values()].map((draft) => draft.turn).filter((turn) => turn.seq < 0);
    return turns.concat([...new Set(unlisted)]);
  }

  /** All turns on record, with the reverted ones, whose bills stand. */
  placed() {
    return place(this.#listed, (turn) => turn);
  }

  /** The latest plan of the turns that stand. */
  plan() {
    for (const turn of this.turns().reverse()) {
      const plan = turn.items().findLast((item) => item.envelope.kind === "plan");
      if (plan) return plan;
    }
    return null;
  }

  /** The ephemerals that still count. */
  streaming() {
    return this.turns()
      .flatMap((turn) => [...turn.live.values()])
      .flatMap(({ envelope, result }) => (result ? [envelope, result] : [envelope]))
      .filter((e) => e.ephemeral);
  }

  /** @param {Envelope} e */
  #addCanonical(e) {
    const prior = this.#facts.get(e.key ?? "");
    const supersedes = prior?.replaceable && prior.kind === e.kind && e.recovered;
    const repeat = e.key ? prior && !supersedes : e.seq < this.#next;
    this.#next = Math.max(this.#next, e.seq + 1);
    if (repeat) return;

    let item, billed;
    if (itemKinds.includes(e.kind)) {
      item = this.#addItem(e, prior?.item);
      if (e.note === "gap_closed" || e.note === "usage_attributed") this.#correct(item);
    } else if (e.kind === "session_title" && this.#advance(e)) {
      this.title = e.text ?? "";
    } else if (e.kind === "usage" && this.#advance(e)) {
      this.contextUsed = e.context_used_tokens ?? 0;
      this.contextWindow = e.context_window_tokens || this.contextWindow;
    } else if (e.kind === "token_usage") {
      billed = this.#listedTurn(e);
      charge(billed.bill, e.model ?? "", {
        input: e.usage_input_tokens ?? 0,
        cached: e.usage_cached_input_tokens ?? 0,
        output: e.usage_output_tokens ?? 0,
      });
    } else if (e.turn_id && ["turn_started", "turn_ended", "turn_reverted"].includes(e.kind)) {
      this.#addTurnEvent(this.#listedTurn(e), e);
    }
    if (e.key) this.#facts.set(e.key, { kind: e.kind, replaceable: provisional(e) || Boolean(e.truncated), item, billed });
  }

  /** Applies a note that closes a gap, or gives part of a bill its model. @param {Item} note */
  #correct(note) {
    const { details, model } = note.envelope;
    const { item: gap, billed } = this.#facts.get(details?.of ?? "") ?? {};
    note.hidden = true;
    if (gap?.envelope.note === "gap") {
      gap.hidden = true;
      gap.turn.revision++;
    }
    if (billed && details?.attributed) {
      const { input, cached, output } = details.attributed;
      charge(billed.bill, "", { input: -input, cached: -cached, output: -output });
      if (!billed.bill.get("")?.input && !billed.bill.get("")?.output) billed.bill.delete("");
      charge(note.turn.bill, model ?? "", details.attributed);
      billed.revision++;
    }
  }

  /** Reports whether e is the latest of its kind. @param {Envelope} e */
  #advance(e) {
    if (e.recovered && timeOf(e) < (this.#setAt.get(e.kind) ?? 0)) return false;
    this.#setAt.set(e.kind, timeOf(e));
    return true;
  }

  /** @param {Turn} turn @param {Envelope} e */
  #addTurnEvent(turn, e) {
    if (e.kind === "turn_started") {
      turn.started = true;
      turn.time = timeOf(e) || turn.time;
      return;
    }
    if (e.kind === "turn_reverted") {
      turn.reverted = true;
    } else if (turn.over) {
      return;
    } else {
      turn.found = turn.end !== null && !provisional(e);
      turn.end = e;
    }
    for (const [id, item] of turn.live) {
      if (isCommand(item) && !turn.reverted) continue;
      turn.live.delete(id);
      if (item.envelope.ephemeral) this.#drafts.delete(id);
      else item.result = null;
    }
  }

  /** @param {Envelope} e @param {Item} [superseded] */
  #addItem(e, superseded) {
    const id = idOf(e);
    const draft = this.#drafts.get(id);
    this.#drafts.delete(id);
    draft?.turn.live.delete(id);

    let item = superseded ?? this.#otherHalf(id, e);
    if (!item) {
      const turn = this.#listedTurn(e);
      item = { id, turn, envelope: callOf(e), result: draft?.result ?? null };
      turn.canonical.push(item);
      if (e.kind === "tool_result") this.#orphans.set(id, item);
      if (e.kind === "tool_call") {
        this.#calls.set(id, [...(this.#calls.get(id) ?? []), item]);
        if (item.result) turn.live.set(id, item);
      }
    }
    if (e.kind === "tool_result") {
      item.result = e;
      item.turn.live.delete(id);
    } else {
      item.envelope = e;
    }
    item.turn.revision++;
    return item;
  }

  /** The call that e answers, or the result that e is the recovered call of. @param {string} id @param {Envelope} e */
  #otherHalf(id, e) {
    if (e.kind === "tool_result") return this.#calls.get(id)?.shift();
    if (e.kind !== "tool_call" || !e.recovered) return undefined;
    const orphan = this.#orphans.get(id);
    this.#orphans.delete(id);
    return orphan;
  }

  /** @param {Envelope} e */
  #addEphemeral(e) {
    if (!["assistant_text", "assistant_thinking", "plan", "tool_call", "tool_result"].includes(e.kind)) return;
    const id = idOf(e);
    const call = this.#calls.get(id)?.[0];
    if (call && e.kind === "tool_call") return;
    const item = call ?? this.#drafts.get(id) ?? { id, turn: this.#turn(e), envelope: callOf(e), result: null };
    if (item.turn.reverted || (item.turn.over && !isCommand(item))) return;

    if (!item.turn.live.has(id)) item.turn.live.set(id, item);
    if (e.kind === "tool_result") item.result = e;
    else item.envelope = e;
    if (item.envelope.ephemeral) this.#drafts.set(id, item);
    item.turn.revision++;
  }

  /** @param {Envelope} e */
  #turn(e) {
    const id = e.turn_id ?? "";
    const turn = this.#byID.get(id) ?? new Turn(id);
    this.#byID.set(id, turn);
    return turn;
  }

  /** A turn's first canonical envelope gives it its place. @param {Envelope} e */
  #listedTurn(e) {
    const run = e.turn_id ? undefined : this.#byID.get("");
    // What is recovered stands alone, to be placed by its own time.
    if (run && run.seq >= 0 && (run !== this.#listed.at(-1) || run.recovered || e.recovered)) this.#byID.delete("");
    const turn = this.#turn(e);
    if (turn.seq < 0) {
      Object.assign(turn, { seq: e.seq, time: timeOf(e), recovered: Boolean(e.recovered) });
      this.#listed.push(turn);
    }
    turn.revision++;
    return turn;
  }
}

/** @param {Bill} bill @param {string} model @param {Tokens} tokens */
export function charge(bill, model, tokens) {
  const { input, cached, output } = bill.get(model) ?? { input: 0, cached: 0, output: 0 };
  bill.set(model, { input: input + tokens.input, cached: cached + tokens.cached, output: output + tokens.output });
}

/** @param {Envelope} e */
const timeOf = (e) => Date.parse(e.timestamp_iso ?? "") || 0;

/** @param {Envelope} e */
const provisional = (e) => Boolean(e.partial) || (e.kind === "turn_ended" && e.end_reason === "lost");

/** @param {Item} item */
const isCommand = (item) => item.envelope.tool_name === "shell";

/** A call and its result have the same id. @param {Envelope} e */
function idOf(e) {
  const tool = e.kind === "tool_call" || e.kind === "tool_result";
  return JSON.stringify([e.turn_id ?? "", (tool && e.tool_call_id) || e.item_id || "", tool ? "tool" : e.kind]);
}

/** Stands in for the call that a result belongs to. @param {Envelope} result @returns {Envelope} */
function callOf({ seq, timestamp_iso, ephemeral, recovered, turn_id, item_id, tool_call_id, tool_name }) {
  return { kind: "tool_call", seq, timestamp_iso, ephemeral, recovered, turn_id, item_id, tool_call_id, tool_name };
}

/**
 * Puts each recovered element before the first other one that is later.
 * @template T
 * @param {T[]} arrived
 * @param {(x: T) => {time: number, recovered?: boolean}} when
 */
function place(arrived, when) {
  const timed = arrived.map((x) => {
    const { time, recovered } = when(x);
    return { x, time, moves: recovered && time !== 0 };
  });
  const moving = timed.filter((t) => t.moves).sort((a, b) => a.time - b.time);
  const placed = [];
  let next = 0;
  for (const fixed of timed.filter((t) => !t.moves)) {
    while (next < moving.length && moving[next].time < fixed.time) placed.push(moving[next++]);
    placed.push(fixed);
  }
  return placed.concat(moving.slice(next)).map((t) => t.x);
}
