// Draws one item, and keeps what the reader did to it.

import { clamp } from "./clamp.js";
import { copy, copyButton } from "./clipboard.js";
import { fill, h } from "./dom.js";
import { dotted } from "./format.js";
import { Prose } from "./markdown.js";
import { marks } from "./marks.js";
import { checklist, explanation, progress } from "./plan.js";
import { direction, shorten } from "./text.js";
import { commandOf, outputOf, tool } from "./tool.js";

/** @import {Child} from "./dom.js" */
/** @import {Item} from "./fold.js" */
/** @import {Envelope} from "./types.js" */

/** The label and tone of the notes that must stand out. */
const alarms = new Map([
  ["gap", ["Gap in the record", "bad"]],
  ["error", ["Error", "bad"]],
  ["usage_unreported", ["Usage not reported", "warn"]],
  ["warning", ["Warning", "warn"]],
  ["reverted", ["Turns taken back", "warn"]],
]);

export class ItemView {
  element = h("div.item", { tabindex: -1 });
  #head;
  #foot = h("div");
  /** @type {Prose?} */
  #prose = null;
  /** @type {Item?} */
  #item = null;
  #expanded = false;
  /** Whether an answer shows as it was written. */
  #source = false;
  /** @type {unknown[]} What it was last drawn from. */
  #drawn = [];

  /** @param {string} kind @param {() => void} changed asks for a call of show */
  constructor(kind, changed) {
    const folded = kind === "assistant_thinking";
    this.#head = h(folded ? "summary" : "div");
    if (folded || kind === "assistant_text" || kind === "plan") this.#prose = new Prose(changed);
    const parts = [this.#head, this.#prose?.element];
    this.element.classList.add(kind);
    this.element.append(h(folded ? "details" : "div", {}, parts), this.#foot);
    this.element.onclick = ({ target }) => {
      if (!(target instanceof HTMLButtonElement) || !this.#item) return;
      if (target.dataset.copy) return copy(textOf(this.#item, target.dataset.copy), target);
      if (target.matches(".expand")) this.#expanded = !this.#expanded;
      else this.#source = !this.#source;
      changed();
    };
  }

  /** @param {Item} item @param {string} cwd the thread's folder @param {boolean} linked whether a link names it */
  show(item, cwd, linked) {
    const e = item.envelope;
    this.#item = item;
    if (linked && !this.element.matches(".target")) this.#unfold();
    this.element.classList.toggle("target", linked);
    this.#prose?.show(proseOf(e), e.tree);
    const state = [e, item.result, cwd, this.#expanded, this.#source];
    if (state.every((part, i) => part === this.#drawn[i])) return;
    this.#drawn = state;
    this.element.classList.toggle("streaming", Boolean(e.ephemeral));
    this.element.classList.toggle("partial", Boolean(e.partial));

    if (e.kind === "tool_call") return fill(this.#head, tool(item, cwd, this.#expanded));
    if (this.#prose) this.#prose.element.hidden = this.#source;
    fill(this.#head, this.#source ? h("pre.source", {}, e.text) : headOf(e, this.#expanded));
    const answered = e.kind === "assistant_text" && e.text && !e.ephemeral;
    fill(this.#foot, e.details?.steps && checklist(e), marks(e), answered && h("div.actions", {},
      copyButton("answer"),
      h("button.action", { "data-source": "", "aria-pressed": String(this.#source) }, "Source")));
  }

  #unfold() {
    this.#expanded = true;
    this.element.querySelector("details")?.setAttribute("open", "");
  }
}

/** @param {Item} item @param {string} part what a copy button names */
function textOf(item, part) {
  if (part === "command") return commandOf(item);
  return part === "output" ? outputOf(item).text : item.envelope.text ?? "";
}

/** The text that is shown as Markdown. Trees.Add in trees.go picks the same. @param {Envelope} e */
function proseOf(e) {
  if (e.kind === "plan") return explanation(e);
  return [e.details?.summary, e.text].filter(Boolean).join("\n\n");
}

/** @param {Envelope} e @param {boolean} expanded @returns {Child} */
function headOf(e, expanded) {
  switch (e.kind) {
    case "user_message":
      return prompt(e, expanded);
    case "system_note":
      return note(e, expanded);
    case "plan":
      return h("div.caption", {}, dotted("Plan", progress(e)));
    case "assistant_thinking": {
      const gist = shorten(proseOf(e).trimStart().split("\n", 1)[0], 200).replace(/^[#*\s]+|\*\*|\*$/g, "");
      return [h("span.label", {}, "Thinking"), h("span.gist", { dir: direction(gist) }, gist || (e.thinking_encrypted ? "encrypted" : ""))];
    }
    default:
      return !e.text && !e.ephemeral && h("span.muted", {}, "An answer with no text");
  }
}

/** @param {Envelope} e @param {boolean} expanded */
function prompt(e, expanded) {
  const { text, button } = clamp(e.text ?? "", expanded, "start");
  const attachments = e.details?.attachments?.map((a) =>
    h("span.mark", {}, dotted(a?.type ?? "attachment", a?.name, a?.path, shorten(String(a?.url ?? ""), 60))));
  const paragraphs = text.split(/(?<=\n\n)/).map((part) => h("p.plain", { dir: direction(part) }, part));
  return [paragraphs, button, attachments && h("div.marks", {}, attachments)];
}

/** @param {Envelope} e @param {boolean} expanded */
function note(e, expanded) {
  const code = e.note || "note";
  const [label, tone] = alarms.get(code) ?? [code[0].toUpperCase() + code.slice(1).replaceAll("_", " "), "quiet"];
  const said = e.text ?? "";
  const { text, button } = clamp(said.startsWith(`${label}: `) ? said.slice(label.length + 2) : said, expanded, "start");
  return h(`div.note.${tone}`, {}, h("strong", {}, label), " ", h("span.plain", { dir: direction(text) }, text), button);
}
