// Draws usage over time as stacked bars. Each bar, and each part of one, leads to its threads.

import { colour, costOf, tokensOf } from "./bill.js";
import { periodName, periods } from "./calendar.js";
import { h, styled } from "./dom.js";
import { dollars, dotted, short } from "./format.js";

/** @import {Overview, Row} from "./types.js" */
/** @import {View} from "./view.js" */

/** As many groups as the server tells apart. */
const stacked = 8;
const dateLabels = 6;

/** The colour of the nth group, which is that of all the lesser ones from some n on. @param {number} n */
export const groupColour = (n) => (n < stacked ? colour(n) : "var(--other)");

/** @param {Row} row @param {View} view */
export const sizeOf = (row, view) => (view.inTokens ? tokensOf(row) : row.priced_cost_usd ?? 0);

/** @param {Overview} overview @param {View} view */
export function bars({ cells, groups, step }, view) {
  const byPeriod = Map.groupBy(cells, (cell) => cell.keys[0]);
  const all = periods([...byPeriod.keys()], view, step);
  const sum = (/** @type {Row[]} */ rows) => rows.reduce((n, row) => n + sizeOf(row, view), 0);
  const ticks = scale(Math.max(0, ...[...byPeriod.values()].map(sum)));
  const rank = (/** @type {Row} */ cell) => (cell.keys.length > 1 ? groups.findIndex(({ key }) => key === cell.keys[1]) : stacked);
  const amount = (/** @type {number} */ n) => (view.inTokens ? short(n) : dollars(n).replace(/\.00$/, ""));
  const { period: chosenPeriod, group: chosenGroup } = view.route;

  /** @param {Row} cell */
  const part = (cell) => {
    const [period, group] = cell.keys;
    const title = dotted(periodName(period, step, true), group === undefined ? "Others" : view.groupName(group), costOf(cell), `${short(tokensOf(cell))} tokens`);
    const faded = (chosenPeriod ?? period) !== period || (chosenGroup ?? group) !== group;
    const element = h("a.part", { href: view.select(period, group ?? null), title, tabindex: -1, "aria-hidden": "true", class: faded && "faded" });
    return styled(element, { height: `${(100 * sizeOf(cell, view)) / ticks[0]}%`, background: groupColour(rank(cell)) });
  };

  const columns = all.map((period, i) => {
    const rows = byPeriod.get(period)?.toSorted((a, b) => rank(a) - rank(b)) ?? [];
    const lacking = dotted(
      !view.inTokens && rows.some((row) => row.unpriced_models) && "some usage has no price",
      rows.some((row) => row.turns_with_unreported_usage > 0) && "some usage was not reported");
    const title = dotted(periodName(period, step, true), amount(sum(rows)), lacking);
    const dated = (all.length - 1 - i) % Math.ceil(all.length / dateLabels) === 0;
    return h("div.period", {},
      rows.length > 0 && h("a.whole", { href: view.select(period, null), title, "aria-label": title, "aria-current": period === chosenPeriod && "true" }),
      h("div.stack", {}, rows.filter((row) => sizeOf(row, view) > 0).map(part), lacking && h("span.unreported", {}, "?")),
      dated && h("span.date", {}, periodName(period, step)));
  });
  return h("div.bars", {},
    h("div.ticks", { "aria-hidden": "true" }, ticks.map((tick) => h("div", {}, h("span", {}, amount(tick))))),
    h("div.periods", {}, columns));
}

/** Round numbers from above peak down to 0. @param {number} peak */
function scale(peak) {
  if (peak === 0) return [1, 0];
  const unit = 10 ** Math.floor(Math.log10(peak / 5));
  const step = unit * ([1, 2, 2.5, 5].find((n) => 5 * n * unit >= peak) ?? 10);
  const steps = Math.ceil(peak / step);
  return Array.from({ length: steps + 1 }, (_, i) => (steps - i) * step);
}
