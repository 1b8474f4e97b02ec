// Draws what stands beside the transcript: the plan, the context and the tokens.

import { chart } from "./chart.js";
import { h } from "./dom.js";
import { short } from "./format.js";
import { checklist, progress } from "./plan.js";

/** @import {Child} from "./dom.js" */
/** @import {Fold} from "./fold.js" */
/** @import {Reading} from "./reading.js" */
/** @import {Thread, Tokens} from "./types.js" */

/** @param {Reading} reading @param {Thread | undefined} thread */
export function panel(reading, thread) {
  const plan = reading.fold.plan()?.envelope;
  return [
    context(reading.fold),
    section("Tokens per turn", "", chart(reading)),
    thread && section("Whole thread", "", totals(thread.tokens)),
    plan?.details?.steps && section("Plan", progress(plan), checklist(plan)),
  ];
}

/** @param {string} title @param {string} aside @param {Child} content */
const section = (title, aside, content) => h("section", {}, h("h2", {}, title, h("span", {}, aside)), content);

/** @param {Fold} fold */
function context({ contextUsed: used, contextWindow: size }) {
  if (!used || !size) return section("Context", "", h("p.muted", {}, used ? `${short(used)} tokens` : "Not known yet."));
  const percent = Math.round((100 * used) / size);
  const level = h("span", { class: percent >= 85 && "high" });
  level.style.width = `${Math.min(percent, 100)}%`;
  return section("Context", `${percent || "<1"}% full`, [
    h("div.meter", { role: "meter", "aria-label": "Context used", "aria-valuenow": Math.min(percent, 100) }, level),
    h("p.muted", {}, `${short(used)} of ${short(size)} tokens`),
  ]);
}

/** @param {Tokens} tokens */
function totals({ input, cached, output }) {
  return h("dl", {}, Object.entries({ Input: input, "of which cached": cached, Output: output })
    .map(([name, n]) => [h("dt", {}, name), h("dd", {}, n.toLocaleString("en"))]));
}
