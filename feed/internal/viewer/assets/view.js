// What the overview shows, as its address says it, and the controls that change that.

import { dayOf, startOf } from "./calendar.js";
import { h } from "./dom.js";
import { link } from "./route.js";

/** @import {Route} from "./route.js" */

const ranges = [["1", "Today"], ["7", "7 days"], ["30", "30 days"], ["90", "90 days"], ["all", "All"]];
const stacks = ["model", "project", "agent"];
const listed = 10;

export class View {
  /** @param {Route} route */
  constructor(route) {
    const [since, until] = [route.since, route.until].map((day) => (/^[12]\d{3}-\d\d-\d\d$/.test(day ?? "") ? day : ""));
    const today = dayOf(new Date());
    this.route = route;
    /** A number of days, "all", or "" for the dates. */
    this.range = since || until ? "" : ranges.find(([name]) => name === route.range)?.[0] ?? "30";
    /** The first day, or "" for the oldest, and the last. */
    this.since = Number(this.range) ? dayOf(startOf(today, 1 - Number(this.range))) : since ?? "";
    this.until = until || today;
    this.by = route.by || "model";
    this.inTokens = route.measure === "tokens";
    this.limit = Math.max(1, Math.floor(Number(route.limit)) || listed);
  }

  /** The parameters of the request for it. */
  get query() {
    const open = this.range !== "" || !this.route.until;
    return {
      since: this.since ? startOf(this.since).toISOString() : null,
      until: open ? null : startOf(this.until, 1).toISOString(),
      tz: Intl.DateTimeFormat().resolvedOptions().timeZone,
      offset: -60 * new Date().getTimezoneOffset(),
      by: this.by,
      period: this.route.period,
      group: this.route.group,
      limit: this.limit,
    };
  }

  /** What the groups stand for, in a word. */
  get noun() {
    return this.by.replace(/^label:/, "");
  }

  /** @param {string} key */
  groupName(key) {
    return key || (this.by.startsWith("label:") ? `No ${this.noun}` : `Unknown ${this.noun}`);
  }

  /** The link to this view with some changes. @param {Record<string, string | number | null>} changes null takes one off */
  with(changes) {
    return link({ view: "overview", ...this.route, ...changes });
  }

  /** The link to the threads of a bar or a row. @param {string?} period @param {string?} group */
  select(period, group) {
    return this.with({ period, group, limit: null });
  }

  /** @param {string} name "since" or "until" @param {string} day */
  withDate(name, day) {
    return this.with({ range: null, since: this.since || null, until: this.until, period: null, limit: null, [name]: day || null });
  }

  rangeChoice() {
    const cleared = { since: null, until: null, period: null, limit: null };
    return choice("Range", ranges.map(([range, name]) => [name, this.with({ ...cleared, range }), range === this.range]));
  }

  /** @param {string[]} labels the keys that threads have */
  stackChoice(labels) {
    const all = new Set([...stacks, ...labels.map((key) => `label:${key}`), this.by]);
    return choice("Stack by", [...all].map((by) => [
      stacks.includes(by) ? by[0].toUpperCase() + by.slice(1) : by.replace(":", ": "),
      this.with({ by, group: null, limit: null }),
      by === this.by,
    ]));
  }

  measureChoice() {
    return choice("Measure", [["Cost", this.with({ measure: null }), !this.inTokens], ["Tokens", this.with({ measure: "tokens" }), this.inTokens]]);
  }
}

/** @param {string} label @param {[name: string, href: string, current: boolean][]} options */
const choice = (label, options) =>
  h("div.choice", { role: "group", "aria-label": label }, options.map(([name, href, current]) => h("a", { href, "aria-current": current && "true" }, name)));
