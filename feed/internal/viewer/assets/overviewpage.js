// The overview: what the agents cost over time, where that went, and what is running now.

import { Answer } from "./answer.js";
import { queryOf, request } from "./api.js";
import { bars } from "./bars.js";
import { caveats, costOf, tokensOf } from "./bill.js";
import { fill, h } from "./dom.js";
import { exact, sentence, short } from "./format.js";
import { empty } from "./layout.js";
import { card, groupTable, runningTable, threadTable } from "./tables.js";
import { View } from "./view.js";

/** @import {Catalog} from "./catalog.js" */
/** @import {Page} from "./layout.js" */
/** @import {Route} from "./route.js" */
/** @import {Overview} from "./types.js" */

/** @param {string} name @param {string} label */
const dateField = (name, label) => /** @type {HTMLInputElement} */ (h("input", { type: "date", name, "aria-label": label, min: "2000-01-01", max: "2999-12-31" }));

/** @implements {Page} */
export class OverviewPage {
  kind = "overview";
  title = "Overview";
  #ranges = h("div");
  #since = dateField("since", "First day");
  #until = dateField("until", "Last day");
  #toolbar = h("div.toolbar", {}, this.#ranges, h("div.dates", {}, this.#since, "–", this.#until));
  #content = h("div.report");
  element = h("div.sheet", { tabindex: -1 }, h("div.wide", {}, this.#toolbar, this.#content));
  #view = new View({});
  /** @type {Answer<{overview: Overview, view: View}>} */
  #answer;
  /** Whether to scroll to the threads once they have come. */
  #selecting = false;
  #top = 0;
  #catalog;

  /** @param {Catalog} catalog @param {() => void} changed asks for a call of show */
  constructor(catalog, changed) {
    this.#catalog = catalog;
    this.#answer = new Answer(changed);
    for (const field of [this.#since, this.#until]) {
      field.onchange = () => field.validity.valid && (location.hash = this.#view.withDate(field.name, field.value));
    }
  }

  get subtitle() {
    const day = this.#answer.value?.overview.prices_date;
    return day && `At API list prices of ${day}`;
  }

  /** @param {Route} route @param {boolean} returning */
  go(route, returning) {
    const view = new View(route);
    this.#view = view;
    this.#selecting = !returning && !route.limit && (route.period !== undefined || route.group !== undefined);
    if (returning && this.element.scrollTop === 0) this.element.scrollTo(0, this.#top);
    // Setting a date that is being typed would move the caret.
    if (this.#since.value !== view.since) this.#since.value = view.since;
    if (this.#until.value !== view.until) this.#until.value = view.until;
    this.#answer.ask(async (signal) => {
      /** @type {Overview} */
      const overview = await request(`viewer/overview?${queryOf(view.query)}`, { signal });
      this.#catalog.merge(overview.threads.filter((thread) => thread.in_flight));
      return { overview, view };
    });
  }

  leave() {
    this.#top = this.element.scrollTop;
    this.#answer.stop();
  }

  reconnected() {
    this.refresh();
  }

  refresh() {
    this.#answer.refresh();
  }

  focus() {
    this.element.focus({ preventScroll: true });
  }

  show() {
    const { value, problem, pending } = this.#answer;
    const bare = this.#catalog.threads.size === 0 && !value?.overview.billed && !value?.overview.damaged && !problem;
    this.#toolbar.hidden = bare;
    this.#content.ariaBusy = String(pending);
    fill(this.#ranges, this.#view.rangeChoice());
    if (!value) fill(this.#content, problem ? empty("The overview cannot be shown", sentence(problem)) : h("p.edge", {}, "Adding up…"));
    else if (bare) fill(this.#content, welcome());
    else fill(this.#content, problem && h("p.note.warn", {}, `Not up to date: ${problem}.`), this.#report(value.overview, value.view));

    if (this.#selecting && !pending) {
      this.#selecting = false;
      this.#content.querySelector(".costliest .row")?.scrollIntoView({ block: "nearest" });
    }
  }

  /** @param {Overview} overview @param {View} view */
  #report(overview, view) {
    const { total, billed, step, labels, damaged } = overview;
    const { input, cached, output } = total.tokens;
    const running = [...this.#catalog.threads.values()].filter((thread) => thread.in_flight);
    return [
      h("dl.figures", {},
        figure("Cost", costOf(total), "at API list prices"),
        figure("Tokens", short(tokensOf(total)), `${short(input)} in · ${short(output)} out`, `${exact(input)} in · ${exact(output)} out`),
        figure("Threads", exact(billed), input > 0 ? `${Math.round((100 * cached) / input)}% of input cached` : "with usage"),
        figure("Running now", exact(running.length), running.length > 0 ? "turns in progress" : "all is quiet")),
      runningTable(running),
      h("div.warnings", {}, caveats(overview), damaged && h("p.note.warn", {}, "Some threads are damaged, and are not counted. “steno verify” names them.")),
      billed === 0
        ? h("div.card", {}, empty("No usage in this range", view.range !== "all" && h("a", { href: view.with({ range: "all", since: null, until: null }) }, "Show all time")))
        : [
          card("timeline", `${view.inTokens ? "Tokens" : "Cost"} per ${step}`, h("div.choices", {}, view.measureChoice(), view.stackChoice(labels)), bars(overview, view)),
          h("div.pair", {}, groupTable(overview, view), threadTable(overview, view)),
        ],
    ];
  }
}

/** @param {string} name @param {string} value @param {string} note @param {string} [title] */
const figure = (name, value, note, title) => h("div.card", { title }, h("dt", {}, name), h("dd.figure", {}, value), h("dd.muted", {}, note));

const welcome = () => empty("Nothing is recorded yet",
  "Run ", h("code", {}, "steno import"), " for the sessions that your agents have kept, or ", h("code", {}, "steno watch"),
  " to follow them too. They show here as they arrive.");
