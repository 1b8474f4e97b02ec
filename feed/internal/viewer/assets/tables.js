// Draws the overview's lists: the groups, the costliest threads, and those that are running.

import { groupColour, sizeOf } from "./bars.js";
import { costOf, tokensOf } from "./bill.js";
import { periodName } from "./calendar.js";
import { h, styled } from "./dom.js";
import { ago, count, dotted, exact, kindOf, lastPart, nameOf, short } from "./format.js";
import { linkTo } from "./route.js";
import { direction } from "./text.js";

/** @import {Child} from "./dom.js" */
/** @import {Overview, Row, Thread} from "./types.js" */
/** @import {View} from "./view.js" */

const mostListed = 1000;

/** @param {string} kind @param {Child} title @param {Child} aside @param {...Child} content */
export const card = (kind, title, aside, ...content) => h(`section.card.${kind}`, {}, h("header", {}, h("h2", {}, title), aside), content);

/** @param {Row} row */
const figures = (row) => [h("span.tokens.muted", { title: `${exact(tokensOf(row))} tokens` }, short(tokensOf(row))), h("span.cost", {}, costOf(row))];

/** @param {Thread} thread @param {string} [more] */
function described(thread, more) {
  const name = nameOf(thread);
  return h("span.what", {},
    h("span.title", { dir: direction(name), title: name }, name),
    h("span.muted", {}, dotted(kindOf(thread), lastPart(thread.project), thread.agent, more)));
}

/** @param {Overview} overview @param {View} view */
export function groupTable({ groups, group_count: all, total }, view) {
  const rows = groups.map((row, i) => {
    const share = styled(h("span"), { width: `${(100 * sizeOf(row, view)) / (sizeOf(total, view) || 1)}%`, background: groupColour(i) });
    const name = view.groupName(row.key);
    return h("a.row", { href: view.select(null, row.key), "aria-current": row.key === view.route.group && "true" },
      styled(h("span.swatch"), { background: groupColour(i) }),
      h("span.what", {}, h("span.title", { title: name }, view.by === "project" ? name.split("/").slice(-2).join("/") : name), h("span.meter", {}, share)),
      figures(row));
  });
  return card("groups", `By ${view.noun}`, all > groups.length && h("span.muted", {}, `the first ${groups.length} of ${exact(all)}`), h("div.rows", {}, rows));
}

/** @param {Overview} overview @param {View} view */
export function threadTable({ costliest, selected, threads, step }, view) {
  const { period, group } = view.route;
  const narrowed = dotted(period !== undefined && periodName(period, step, true), group !== undefined && view.groupName(group));
  const byID = new Map(threads.map((thread) => [thread.id, thread]));
  const rows = costliest.map((row) => {
    const thread = byID.get(row.key);
    return thread && h("a.row", { href: linkTo(thread.id) }, described(thread, ago(thread.updated)), figures(row));
  });
  return card("costliest", "Costliest threads",
    narrowed && h("a.mark.chosen", { href: view.select(null, null), title: "Show all threads again" }, `${narrowed} ×`),
    rows.length > 0 ? rows : h("p.edge", {}, "No thread has usage there."),
    selected > rows.length && view.limit < mostListed &&
      h("a.onward", { href: view.with({ limit: Math.min(5 * view.limit, mostListed) }) }, `Show more of ${count(selected, "thread")}`));
}

/** @param {Thread[]} running */
export function runningTable(running) {
  const shown = running.slice(0, 12);
  return running.length > 0 && h("section.now", { "aria-label": "Running now" },
    shown.map((thread) => h("a.card.row", { href: linkTo(thread.id), "data-state": "running" }, h("span.dot"), described(thread, thread.model))),
    running.length > shown.length && h("p.muted", {}, `and ${exact(running.length - shown.length)} more; filter the list by “running”`));
}
