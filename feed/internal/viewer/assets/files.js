// Draws the files that a thread changed, each with its diffs in order.

import { Answer } from "./answer.js";
import { linesOf, marked, pathOf, relative, tally } from "./diff.js";
import { fill, h } from "./dom.js";
import { count, exact } from "./format.js";
import { empty } from "./layout.js";
import { link } from "./route.js";

/** @import {Source} from "./source.js" */
/** @import {Change, Changes} from "./types.js" */

/** Files are unfolded from the top until they show this many lines. */
const unfoldedLines = 600;

export class FilesView {
  #column = h("div.column.files");
  element = h("div.pane", { tabindex: 0, role: "region", "aria-label": "Files" }, this.#column);
  /** @type {Answer<Changes>} */
  #changes;
  /** @type {unknown[]} What it was last drawn from. */
  #drawn = [];
  #id;
  #source;

  /** @param {string} id @param {Source} source @param {() => void} changed asks for a call of show */
  constructor(id, source, changed) {
    this.#id = id;
    this.#source = source;
    this.#changes = new Answer(changed);
  }

  enter() {
    this.#changes.ask(() => this.#source.changes(this.#id));
  }

  leave() {
    this.#changes.stop();
  }

  refresh() {
    this.#changes.refresh();
  }

  focus() {
    this.element.focus({ preventScroll: true });
  }

  toEnd() {
    this.element.scrollTop = this.element.scrollHeight;
  }

  /** @param {string} cwd */
  show(cwd) {
    const { value, problem } = this.#changes;
    const state = [value, problem, cwd];
    if (state.every((part, i) => part === this.#drawn[i])) return;
    this.#drawn = state;
    if (!value) return fill(this.#column, h("p.edge", {}, problem ? `The files cannot be shown: ${problem}.` : "Loading…"));
    if (value.count === 0) return fill(this.#column, empty("No files changed", "The thread's patches and edits show here. What its commands wrote does not, nor do turns that were taken back."));

    const files = [...Map.groupBy(value.changes, (change) => change.path ?? "")];
    let shown = 0;
    fill(this.#column,
      h("p.path.total", {}, h("strong", {}, `${count(files.length, "file")} changed`), tally(value.changes.flatMap(linesOf))),
      value.count > value.changes.length && h("p.note.warn", {}, `These are the first ${exact(value.changes.length)} of ${count(value.count, "change")}.`),
      files.map(([path, changes]) => {
        const lines = changes.flatMap(linesOf);
        shown += lines.length;
        return h("details.tool", { open: shown <= unfoldedLines && "" },
          h("summary.path", {}, h("code", {}, relative(path, cwd)), tally(lines)),
          changes.map((change) => this.#change(change, cwd)));
      }));
  }

  /** @param {Change} change @param {string} cwd */
  #change(change, cwd) {
    const lines = linesOf(change);
    return h("div.file", {},
      h("div.path.step", {},
        h("span.muted", {}, change.move_path ? `move ${pathOf(change, cwd)}` : change.kind, change.omitted && ", too long to show here"),
        h("a", { href: link({ thread: this.#id, item: change.seq }) }, "Show in the transcript")),
      lines.length > 0 && marked(lines));
  }
}
