// Searches all transcripts. A hit leads to its item.

import { Answer } from "./answer.js";
import { queryOf, request } from "./api.js";
import { fill, h } from "./dom.js";
import { ago, count, dotted, kindOf, lastPart, nameOf, sentence } from "./format.js";
import { empty } from "./layout.js";
import { link, linkTo } from "./route.js";
import { direction } from "./text.js";

/** @import {Page} from "./layout.js" */
/** @import {Route} from "./route.js" */
/** @import {Hit, Thread} from "./types.js" */
/** @typedef {{hits: Hit[], threads: Thread[], damaged?: boolean}} Found */

const pageSize = 50;
const mostHits = 1000;
const typingPause = 250;
/** The kinds of envelope that a transcript shows as items. */
const items = new Map([
  ["user_message", "Prompt"], ["assistant_text", "Answer"], ["assistant_thinking", "Thinking"], ["plan", "Plan"],
  ["tool_call", "Call"], ["tool_result", "Output"], ["system_note", "Note"],
]);

/** @implements {Page} */
export class SearchPage {
  kind = "search";
  title = "Search";
  subtitle = "Prompts, answers, commands, paths and output";
  #field = /** @type {HTMLInputElement} */ (h("input.query", { type: "search", placeholder: "Search all transcripts", "aria-label": "Search all transcripts", dir: "auto" }));
  #form = h("form", { role: "search" }, this.#field);
  #results = h("div.results");
  element = h("div.sheet", {}, h("div.column", {}, this.#form, this.#results));
  /** @type {Answer<Found>} */
  #found;
  #words = "";
  /** What the field last put in the address. The reader may have typed on since. */
  #typed = "";
  #limit = pageSize;
  #timer = 0;
  #top = 0;

  /** @param {() => void} changed asks for a call of show */
  constructor(changed) {
    this.#found = new Answer(changed);
    const submit = () => {
      this.#typed = this.#field.value.trim();
      location.replace(link({ view: "search", q: this.#typed || null }));
    };
    this.#field.oninput = () => {
      clearTimeout(this.#timer);
      this.#timer = setTimeout(submit, typingPause);
    };
    this.#form.onsubmit = (event) => {
      event.preventDefault();
      submit();
    };
  }

  /** @param {Route} route @param {boolean} returning */
  go({ q: words = "", limit }, returning) {
    const wanted = Math.min(Number(limit) || pageSize, mostHits);
    if (returning && words === this.#words && wanted === this.#limit) return this.element.scrollTo(0, this.#top);
    if (words !== this.#typed) this.#field.value = words;
    this.#typed = words;
    this.#words = words;
    this.#limit = wanted;
    if (words) this.#found.ask((signal) => request(`api/v1/search?${queryOf({ q: words, limit: wanted })}`, { signal }));
    else this.#found.stop(null);
  }

  leave() {
    clearTimeout(this.#timer);
    this.#top = this.element.scrollTop;
  }

  reconnected() {
    if (!this.#found.pending) this.#found.refresh();
  }

  /** Hits stay put while they are being read. */
  refresh() {}

  focus() {
    this.#field.focus({ preventScroll: true });
    this.#field.select();
  }

  show() {
    this.#results.ariaBusy = String(this.#found.pending);
    fill(this.#results, this.#content());
  }

  #content() {
    const { value, problem, pending } = this.#found;
    if (!this.#words) return empty("Find where something was done", "A hit has all of your words. Put words in “double quotes” to find them in that order.");
    if (!/[\p{L}\p{N}]/u.test(this.#words)) return empty("Nothing to search for", "A search needs a letter or a digit.");
    if (!value && pending) return h("p.edge", {}, "Searching… The first search of a large store builds its index.");
    if (!value) return empty("The search failed", sentence(problem));
    const { hits, threads, damaged } = value;
    const warning = damaged && h("p.note.warn", {}, "Some threads are damaged, and were not searched. “steno verify” names them.");
    if (hits.length === 0) return [warning, empty("Nothing found", `No item has all of “${this.#words}”.`)];
    const byThread = Map.groupBy(hits, (hit) => hit.thread_id);
    const more = hits.length >= this.#limit;
    return [
      warning,
      h("p.muted.tally", { role: "status" }, `${more ? "The best " : ""}${count(hits.length, "hit")} in ${count(byThread.size, "thread")}`),
      [...byThread].map(([id, some]) => group(id, threads.find((thread) => thread.id === id), some)),
      more && this.#limit < mostHits && h("a.onward", { href: link({ view: "search", q: this.#words, limit: 2 * this.#limit }) }, "Show more hits"),
    ];
  }
}

/** @param {string} id @param {Thread | undefined} thread @param {Hit[]} hits */
function group(id, thread, hits) {
  const name = thread ? nameOf(thread) : id;
  return h("section.card.hits", {},
    h("header", {},
      h("h2", { dir: direction(name) }, h("a", { href: linkTo(id), tabindex: -1 }, name)),
      h("span.muted", {}, thread && dotted(kindOf(thread), lastPart(thread.project), thread.agent, ago(thread.updated)))),
    hits.map((hit) => {
      const parts = split(hit);
      const words = new Set(parts.filter((_, i) => i % 2));
      const href = items.has(hit.kind) ? link({ thread: id, item: hit.seq, mark: [...words].join(" ") }) : linkTo(id, hit.turn_id);
      return h("a.hit", { href },
        h("span.label", {}, items.get(hit.kind) ?? (hit.kind === "session_title" ? "Title" : "Turn")),
        h("span.snippet", { class: hit.kind.startsWith("tool") && "code", dir: direction(hit.snippet) }, parts.map((part, i) => (i % 2 ? h("mark", {}, part) : part))));
    }));
}

/** A snippet's parts, of which every second one is a match. The server counts in bytes. @param {Hit} hit */
function split({ snippet, matches }) {
  const bytes = new TextEncoder().encode(snippet);
  const cuts = [0, ...(matches ?? []).flat(), bytes.length];
  return cuts.slice(1).map((end, i) => new TextDecoder().decode(bytes.subarray(cuts[i], end)));
}
