// Draws a plan as a checklist.

import { h } from "./dom.js";
import { direction } from "./text.js";

/** @import {Envelope} from "./types.js" */

const statuses = new Map([["completed", "Done"], ["inProgress", "In progress"]]);

/** @param {Envelope} plan */
export function checklist(plan) {
  return h("ul.checklist", {}, plan.details?.steps?.map(({ step, status }) => {
    const state = statuses.has(status) ? status : "pending";
    return h(`li.${state}`, {}, h(`span.box.${state}`, { role: "img", "aria-label": statuses.get(status) ?? "To do" }), h("span", { dir: direction(step) }, step));
  }));
}

/** @param {Envelope} plan */
export function progress(plan) {
  const steps = plan.details?.steps ?? [];
  return steps.length ? `${steps.filter((s) => s.status === "completed").length} of ${steps.length} done` : "";
}

/** A plan's text without the lines that restate its steps. @param {Envelope} plan */
export function explanation(plan) {
  const first = plan.details?.steps?.[0];
  const text = plan.text ?? "";
  return first ? text.split(`- [${first.status}] ${first.step}`)[0].trim() : text;
}
