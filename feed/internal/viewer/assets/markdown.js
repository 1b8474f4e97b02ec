// Shows Markdown, which the server parses into a tree of allowed nodes.

import { request } from "./api.js";
import { fill, h } from "./dom.js";
import { direction } from "./text.js";

/** @import {Tree} from "./types.js" */

const tags = new Set("a blockquote br code del em h3 h4 h5 h6 hr li ol p pre span strong table td th tr ul".split(" "));
/** The blocks that each have the direction of their own text. */
const directed = new Set("blockquote h3 h4 h5 h6 ol p table td th ul".split(" "));

/** The characters in one request. Even if JSON escapes them all, they fit the server's limit. */
const batchSize = 256 * 1024;

/** The server leaves a longer text plain. */
const maxText = 64 * 1024;

/** @type {Map<Prose, string>} The latest text of each that waits. */
const waiting = new Map();
let inFlight = false;

/**
 * An element that shows a text as it grows. The text is plain until its first
 * tree comes, and from then on each tree stays until the next.
 */
export class Prose {
  element = h("div.prose");
  #text = "";
  #rendered = false;
  /** @type {Tree[] | undefined} */
  #given;
  /** @type {Tree[]?} */
  #arrived = null;
  #changed;

  /** @param {() => void} changed asks for a call of show */
  constructor(changed) {
    this.#changed = changed;
  }

  /** @param {string} text @param {Tree[]} [tree] its tree, where there is no server to ask */
  show(text, tree) {
    if (tree && tree !== this.#given) fill(this.element, tree.map(build));
    this.#given = tree;
    if (tree) return;
    if (text !== this.#text) {
      this.#text = text;
      if (!this.#rendered || text.length > maxText) this.#showPlain();
      this.#ask();
    }
    if (this.#arrived && text.length <= maxText) fill(this.element, this.#arrived.map(build));
    this.#arrived = null;
  }

  /** @param {Tree[]?} tree null if the request failed */
  receive(tree) {
    if (this.#given) return;
    this.#rendered = tree !== null;
    this.#arrived = tree;
    if (!tree) {
      this.#showPlain();
      setTimeout(() => this.element.isConnected && !this.#given && this.#ask(), 3000);
    }
    this.#changed();
  }

  #ask() {
    if (this.#text.length <= maxText) waiting.set(this, this.#text);
    queueMicrotask(send);
  }

  #showPlain() {
    fill(this.element, h("p.plain.unparsed", { dir: direction(this.#text) }, this.#text));
  }
}

/** Sends what waits, newest first, unless a request is under way. */
async function send() {
  if (inFlight || waiting.size === 0) return;
  const batch = [];
  let size = 0;
  for (const [prose, text] of [...waiting].reverse()) {
    size += text.length;
    if (batch.length > 0 && size > batchSize) break;
    batch.push({ prose, text });
    waiting.delete(prose);
  }
  inFlight = true;
  const response = await request("viewer/markdown", { body: { texts: batch.map((b) => b.text) } }).catch(() => null);
  inFlight = false;
  batch.forEach(({ prose }, i) => prose.receive(response?.trees[i] ?? null));
  send();
}

/** @param {Tree} node @returns {Node | string} */
function build(node) {
  if (typeof node === "string") return node;
  const link = node.tag === "a" && /^(https?|mailto):/i.test(node.href ?? "");
  const attributes = { class: node.class, title: node.title, start: node.start, dir: directed.has(node.tag) && direction(wordsOf(node)) };
  return h(
    tags.has(node.tag) ? node.tag : "span",
    link ? { ...attributes, href: node.href, target: "_blank", rel: "noopener noreferrer" } : attributes,
    node.children?.map(build),
  );
}

/** A node's text without its code, which is Latin in any language. @param {Tree} node @returns {string} */
function wordsOf(node) {
  if (typeof node === "string") return node;
  return node.tag === "code" || node.tag === "pre" ? "" : (node.children ?? []).map(wordsOf).join(" ");
}
