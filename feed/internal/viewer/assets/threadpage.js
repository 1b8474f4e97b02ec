// A thread's page: its transcript or the files that it changed, and the panel beside them.

import { Answer } from "./answer.js";
import { messageOf } from "./api.js";
import { fill, h } from "./dom.js";
import { FilesView } from "./files.js";
import { dotted, nameOf } from "./format.js";
import { panel } from "./panel.js";
import { Reading } from "./reading.js";
import { link, linkTo } from "./route.js";
import { TranscriptView } from "./transcript.js";

/** @import {Page} from "./layout.js" */
/** @import {Route} from "./route.js" */
/** @import {Socket} from "./socket.js" */
/** @import {Source} from "./source.js" */
/** @import {Target} from "./transcript.js" */
/** @import {Frame, Summary, Thread} from "./types.js" */

/** @implements {Page} */
export class ThreadPage {
  kind = "thread";
  #tabs = h("nav.tabs", { "aria-label": "Views of the thread" });
  #body = h("div.body");
  element = h("div.thread-page", {}, this.#tabs, this.#body);
  /** @type {Answer<Summary>} */
  #summary;
  /** @type {Route} */
  #route = {};
  #open = false;
  /** How many places are being loaded. */
  #seeks = 0;
  #saving = "";
  #files;
  #transcript;
  #reading;
  #threads;
  #source;
  #changed;

  /**
   * @param {string} id
   * @param {Map<string, Thread>} threads all that are known
   * @param {Source} source
   * @param {Socket?} socket
   * @param {() => void} changed asks for a call of show
   */
  constructor(id, threads, source, socket, changed) {
    this.id = id;
    this.#threads = threads;
    this.#source = source;
    this.#changed = changed;
    this.#reading = new Reading(id, source, socket, changed);
    this.#summary = new Answer(changed);
    this.#files = new FilesView(id, source, changed);
    this.#transcript = new TranscriptView(this.#reading, changed);
    this.#tabs.addEventListener("click", ({ target }) => target instanceof HTMLButtonElement && this.#save());
  }

  get title() {
    const thread = this.#threads.get(this.id);
    return thread ? nameOf(thread) : this.#reading.fold.title || this.id;
  }

  get subtitle() {
    const { agent, project, model, parent_id: id, fork } = this.#threads.get(this.id) ?? {};
    const parent = this.#threads.get(id ?? "");
    return [
      id && [h("a", { href: linkTo(id), title: parent ? nameOf(parent) : id }, fork ? "Original thread" : "Parent thread"), " · "],
      dotted(agent, project, model),
    ];
  }

  get panel() {
    const thread = this.#threads.get(this.id);
    return thread && panel(thread, this.#summary, this.#reading);
  }

  /** @param {Route} route @param {boolean} returning */
  async go(route, returning) {
    const reading = this.#reading;
    const keepPlace = returning && reading.loaded && (!this.#open || this.#tab === this.#files);
    const entering = !this.#open;
    if (!entering) this.#transcript.scroller.save();
    this.#open = true;
    this.#route = route;
    this.#showTab();
    if (entering) reading.follow();
    this.#seeks++;
    if (!keepPlace) await this.#seek(route);
    this.#seeks--;
    // The transcript goes first, since the summary reads the whole thread.
    if (this.#open && (entering || (!this.#summary.value && !this.#summary.pending))) this.#askForSummary();
  }

  leave() {
    this.#open = false;
    this.#transcript.scroller.save();
    this.#reading.pause();
    this.#summary.stop();
    this.#files.leave();
  }

  reconnected() {
    this.#reading.follow();
    this.#files.refresh();
    if (this.#seeks > 0) return;
    if (this.#reading.loaded) this.#askForSummary();
    else this.go(this.#route, false);
  }

  /** @param {Thread[]} changed @param {string[]} deleted */
  refresh(changed, deleted) {
    if (deleted.includes(this.id)) this.#reading.startOver();
    if (deleted.length === 0 && !changed.some((thread) => this.#mayBeOnBill(thread))) return;
    this.#summary.refresh();
    this.#files.refresh();
  }

  /** @param {Frame} frame one about this thread */
  take(frame) {
    if (frame.type === "viewer.closing") this.#summary.stop(frame.summary);
    if (frame.type === "error" && frame.error.code === "forbidden") this.#threads.delete(this.id);
    this.#reading.take(frame);
  }

  focus() {
    this.#tab.focus();
  }

  toEnd() {
    this.#tab.toEnd();
  }

  /** Goes to the next turn, or to the one before. @param {1 | -1} by */
  step(by) {
    if (this.#tab === this.#transcript) this.#transcript.scroller.step(by);
  }

  show() {
    if (this.#reading.removed) this.#threads.delete(this.id);
    const thread = this.#threads.get(this.id);
    const summary = this.#summary.value;
    const onFiles = this.#tab === this.#files;
    fill(this.#tabs, thread && [
      h("a", { href: linkTo(this.id), "aria-current": !onFiles && "page" }, "Transcript"),
      h("a", { href: link({ thread: this.id, tab: "files" }), "aria-current": onFiles && "page" },
        "Files", summary && summary.files > 0 && h("span.count", {}, String(summary.files))),
      h("span.muted", { role: "status" }, this.#saving),
      this.#source.html && h("button.save", { title: "One file with this thread and its sub-agents, to share" }, "Save as HTML"),
    ]);
    if (onFiles) this.#files.show(thread?.cwd ?? "");
    else this.#transcript.show(thread, summary?.reverted ?? []);
  }

  get #tab() {
    return this.#route.tab === "files" ? this.#files : this.#transcript;
  }

  #askForSummary() {
    this.#summary.ask(() => this.#source.summary(this.id));
  }

  /** Whether thread is this one or below it, or its parents are not known. @param {Thread} thread */
  #mayBeOnBill(thread) {
    const line = new Set([thread]);
    for (const { id, parent_id: parentID } of line) {
      const parent = this.#threads.get(parentID ?? "");
      if (id === this.id || (parentID && !parent)) return true;
      if (parent) line.add(parent);
    }
    return false;
  }

  #showTab() {
    const { element } = this.#tab;
    if (!element.isConnected) this.#body.replaceChildren(element);
    if (this.#tab === this.#files) return this.#files.enter();
    this.#files.leave();
    this.#transcript.scroller.restore();
  }

  /** Loads the place that a route names. @param {Route} route */
  async #seek(route) {
    const reading = this.#reading;
    /** @type {Target} */
    let target = {};
    let seq = -1;
    if (route.turn) {
      target = { turn: route.turn };
      const loaded = reading.fold.placed().find((turn) => turn.id === route.turn && turn.started);
      seq = loaded?.seq ?? await this.#source.findTurn(this.id, route.turn).catch(() => -1);
    } else if (/^\d{1,15}$/.test(route.item ?? "")) {
      seq = Number(route.item);
      target = { item: seq, words: route.mark };
    } else if (!this.#source.html && !reading.loaded) {
      // A file is read from its beginning.
      seq = 0;
      target = { start: true };
    }
    if (route !== this.#route) return;
    if (seq >= 0 && !reading.has(seq)) await reading.open(seq);
    else if (!reading.loaded) await reading.open();
    if (route === this.#route) this.#transcript.goTo(target);
  }

  async #save() {
    this.#saving = "Saving…";
    this.#changed();
    try {
      const file = await this.#source.html?.(this.id);
      const href = file && URL.createObjectURL(file);
      h("a", { href, download: `thread-${this.id}.html` }).click();
      setTimeout(() => href && URL.revokeObjectURL(href), 60_000);
      this.#saving = "";
    } catch (error) {
      this.#saving = `Not saved: ${messageOf(error)}.`;
    }
    this.#changed();
  }
}
