// Draws the tokens of each turn as a column, coloured by model.

import { h } from "./dom.js";
import { charge } from "./fold.js";
import { count, dotted, moment, short } from "./format.js";
import { linkTo } from "./route.js";

/** @import {Bill} from "./fold.js" */
/** @import {Reading} from "./reading.js" */

const maxColumns = 40;
const colours = 4;

/** @param {Bill} bill */
const sum = (bill) => [...bill.values()].reduce((n, t) => n + t.input + t.output, 0);

/** @param {Reading} reading */
export function chart({ id, fold, hasEarlier }) {
  const all = fold.placed().filter((turn) => turn.started || turn.bill.size > 0);
  const turns = all.slice(-maxColumns);
  /** @type {Bill} */
  const total = new Map();
  for (const turn of turns) for (const [model, tokens] of turn.bill) charge(total, model, tokens);
  if (total.size === 0) return h("p.muted", {}, hasEarlier ? "No usage in the part that is loaded." : "No usage has been reported.");

  const models = [...total.keys()].sort();
  const colour = (/** @type {string} */ model) => `model${models.indexOf(model) % colours}`;
  const peak = Math.max(1, ...turns.map((turn) => sum(turn.bill)));
  const unreported = turns.filter((turn) => turn.items().some((item) => item.envelope.note === "usage_unreported"));

  const columns = turns.map((turn) => {
    const lacking = unreported.includes(turn);
    const label = dotted(
      moment(turn.time),
      ...[...turn.bill].map(([model, t]) => `${model || "unknown model"}: ${count(t.input + t.output, "token")}`),
      lacking && "some usage was not reported",
      hasEarlier && !turn.started && "loaded only in part",
      turn.reverted && "taken back, but billed",
    );
    const attributes = { title: label, "aria-label": label, class: turn.reverted && "reverted", href: !turn.reverted && linkTo(id, turn.id) };
    return h("a", attributes,
      [...turn.bill].map(([model, t]) => {
        const bar = h(`span.bar.${colour(model)}`);
        bar.style.height = `${(88 * (t.input + t.output)) / peak}%`;
        return bar;
      }),
      lacking && h("span.unreported", {}, "?"));
  });
  return [
    h("div.scale", {}, short(peak)),
    h("div.chart", {}, columns),
    h("ul.legend", {}, [...total].map(([model, t]) =>
      h("li", {}, h(`span.swatch.${colour(model)}`), h("span", {}, model || "unknown model"), h("span.muted", {}, short(t.input + t.output))))),
    all.length > turns.length
      ? h("p.muted.coverage", {}, `Covers only the last ${turns.length} turns.`)
      : hasEarlier && h("p.muted.coverage", {}, "Covers only what is loaded. Scroll up for more."),
    turns.some((turn) => turn.reverted) && h("p.muted", {}, "Faded turns were taken back. Their bills stand."),
    unreported.length > 0 && h("p.warn", {}, `? Usage was not fully reported in ${count(unreported.length, "turn")}.`),
  ];
}
