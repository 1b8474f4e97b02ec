// Draws the tokens of a thread's turns as columns, coloured by model.

import { colour } from "./bill.js";
import { h, styled } from "./dom.js";
import { count, dotted, moment, short } from "./format.js";
import { linkTo } from "./route.js";

/** @import {Summary} from "./types.js" */

/** @param {string} id the thread's @param {Summary} summary */
export function chart(id, { columns, models }) {
  const order = models.map((row) => row.key);
  const peak = Math.max(1, ...columns.map(({ tokens }) => Object.values(tokens).reduce((a, b) => a + b, 0)));
  const drawn = columns.map(({ turn_id: turn, time, turns, tokens, unreported }) => {
    const label = dotted(
      moment(Date.parse(time ?? "")),
      turns > 1 && count(turns, "turn"),
      ...Object.entries(tokens).map(([model, n]) => `${model || "unknown model"}: ${count(n, "token")}`),
      unreported && "some usage was not reported",
      !turn && "taken back, but billed",
    );
    const bars = order.map((model, i) => tokens[model] > 0 && styled(h("span.bar"), { height: `${(88 * tokens[model]) / peak}%`, background: colour(i) }));
    return h("a", { title: label, "aria-label": label, class: !turn && "reverted", href: Boolean(turn) && linkTo(id, turn) },
      bars, unreported && h("span.unreported", {}, "?"));
  });
  return [
    h("div.scale", {}, short(peak)),
    h("div.chart", {}, drawn),
    columns.some((column) => !column.turn_id) && h("p.muted", {}, "Faded turns were taken back. Their bills stand."),
  ];
}
