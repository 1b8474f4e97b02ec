// Draws what stands beside a thread: its bill, its context, its plan and where it ran.

import { caveats, colour, costOf, tokensOf } from "./bill.js";
import { chart } from "./chart.js";
import { h, styled } from "./dom.js";
import { dollars, exact, moment, short } from "./format.js";
import { checklist, progress } from "./plan.js";

/** @import {Answer} from "./answer.js" */
/** @import {Child} from "./dom.js" */
/** @import {Reading} from "./reading.js" */
/** @import {Summary, Thread} from "./types.js" */

/** @param {Thread} thread @param {Answer<Summary>} answer @param {Reading} reading */
export function panel(thread, { value: summary, problem }, { fold, hasLater }) {
  // The end of the transcript is ahead of the summary, and a streaming plan is only there.
  const end = hasLater ? null : fold;
  const plan = end?.plan()?.envelope ?? summary?.plan;
  const turns = summary?.columns[0]?.turns ?? 1;
  return [
    h("section.bill", {},
      h("h2", {}, "Cost", h("span", { title: summary ? `Prices of ${summary.prices_date}` : "" }, "at API list prices")),
      summary ? bill(summary) : h("p.muted", {}, !problem && "Adding up…"),
      problem && h("p.note.warn", {}, `The bill is not up to date: ${problem}.`)),
    summary && tokensOf(summary.total) > 0 && section(turns > 1 ? `Tokens per ${turns} turns` : "Tokens per turn", "", chart(thread.id, summary)),
    context(end?.contextUsed || summary?.context_used, end?.contextWindow || summary?.context_window),
    plan?.details?.steps && section("Plan", progress(plan), checklist(plan)),
    section("About", "", about(thread)),
  ];
}

/** @param {string} title @param {string} aside @param {Child} content */
const section = (title, aside, content) => h("section", {}, h("h2", {}, title, h("span", {}, aside)), content);

/** @param {[string, Child][]} entries those with no value are left out @param {string} kind */
const terms = (entries, kind) => h(`dl.${kind}`, {}, entries.map(([term, value]) => value && [h("dt", {}, term), h("dd", {}, value)]));

/** @param {Summary} summary */
function bill(summary) {
  const { total, models, subagents, subagent_cost_usd: share } = summary;
  if (tokensOf(total) === 0) return [h("p.muted", {}, "No usage has been reported."), caveats(summary)];
  const delegated = subagents.input + subagents.output > 0;
  return [
    h("div.figure", {}, costOf(total)),
    caveats(summary),
    h("ul.legend", {}, models.map((row, i) => h("li", {},
      styled(h("span.swatch"), { background: colour(i) }),
      h("span", {}, row.key || "unknown model"),
      h("span.muted", { title: `${exact(tokensOf(row))} tokens` }, short(tokensOf(row))),
      h("span", {}, costOf(row))))),
    terms([["Input", exact(total.tokens.input)], ["of which cached", exact(total.tokens.cached)], ["Output", exact(total.tokens.output)]], "totals"),
    delegated && h("p.muted.share", {},
      `Sub-agents took ${exact(subagents.input)} of the input and ${exact(subagents.output)} of the output${share === null ? "" : `, for ${dollars(share)}`}.`),
  ];
}

/** @param {number} [used] @param {number} [size] */
function context(used, size) {
  if (!used || !size) return Boolean(used) && section("Context", `${short(used ?? 0)} tokens`, null);
  const percent = Math.round((100 * used) / size);
  const level = styled(h("span", { class: percent >= 85 && "high" }), { width: `${Math.min(percent, 100)}%` });
  return section("Context", `${percent || "<1"}% full`, [
    h("div.meter", { role: "meter", "aria-label": "Context used", "aria-valuenow": Math.min(percent, 100) }, level),
    h("p.muted", {}, `${short(used)} of ${short(size)} tokens`),
  ]);
}

/** @param {Thread} thread */
function about({ id, agent, project, cwd, labels = {}, created }) {
  const chips = Object.entries(labels).map(([key, value]) => h("span.mark", {}, `${key}=${value}`));
  return terms([
    ["Agent", agent],
    ["Project", project],
    ["Folder", cwd !== project && cwd],
    ["Labels", chips.length > 0 && h("span.chips", {}, chips)],
    ["Began", moment(Date.parse(created ?? ""))],
    ["Id", h("code", {}, id)],
  ], "about");
}
