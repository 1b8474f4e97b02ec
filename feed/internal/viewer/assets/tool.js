// Draws a tool call with its result.

import { clamp } from "./clamp.js";
import { diff } from "./diff.js";
import { h } from "./dom.js";
import { count, dotted, duration } from "./format.js";
import { marks } from "./marks.js";
import { listed, parseObject, readable, reports, uncoloured, unwrapped } from "./tooltext.js";

/** @import {Change} from "./diff.js" */
/** @import {Item} from "./fold.js" */
/** @typedef {{label: string, subject: unknown, changes?: Change[]}} Look */

/**
 * The tools that have a look of their own. One whose input is not as expected
 * has no subject, and is shown like any other.
 * @type {Record<string, (input: Record<string, any>) => Look>}
 */
const looks = {
  shell: ({ command }) => ({ label: "$", subject: typeof command === "string" && unwrapped(command).trim() }),
  apply_patch: ({ changes }) => ({
    label: "Patch",
    subject: Array.isArray(changes) && changes.every(Boolean) && count(changes.length, "file"),
    changes,
  }),
  web_search: ({ query }) => ({ label: "Web search", subject: query }),
  view_image: ({ path }) => ({ label: "View image", subject: path }),
  spawnAgent: ({ prompt }) => ({ label: "Sub-agent", subject: prompt }),
  wait: ({ thread_ids: ids }) => ({ label: "Wait", subject: Array.isArray(ids) && count(ids.length, "sub-agent") }),
  sleep: ({ duration_ms }) => ({ label: "Sleep", subject: duration(duration_ms) }),
};

/** @param {Item} item @param {string} cwd the thread's folder @param {boolean} expanded */
export function tool(item, cwd, expanded) {
  const { envelope: call, result } = item;
  const name = call.tool_name ?? "";
  const input = parseObject(call.tool_input_json) ?? {};
  const own = Object.hasOwn(looks, name) ? looks[name](input) : null;
  const known = own && own.subject && typeof own.subject === "string";
  const look = known ? own : { label: "Tool", subject: name || call.tool_call_id || call.item_id };

  const asked = clamp(known ? "" : listed(call.tool_input_json ?? ""), expanded, "start");
  const output = clamp(outputOf(item), expanded, name === "shell" ? "end" : "start");
  const { text, tone } = outcome(item);
  return h("div.tool", {},
    h("div.call", {},
      h("span.label", {}, look.label),
      h(name === "shell" || !known ? "code.subject" : "span.subject", {}, String(look.subject ?? "")),
      h(`span.outcome.${tone}`, {}, dotted(text, duration(result?.details?.duration_ms)))),
    name === "shell" && cwd && typeof input.cwd === "string" && input.cwd !== cwd && h("pre.input", {}, `in ${input.cwd}`),
    asked.text && h("pre.input", {}, asked.text),
    asked.button,
    look.changes?.map((change) => diff(change, cwd, expanded)),
    name === "shell" && output.button,
    output.text && h("pre.output", {}, output.text),
    name !== "shell" && output.button,
    marks(call, result));
}

/** @param {Item} item */
function outputOf({ envelope: call, result }) {
  const output = result?.tool_result ?? "";
  if (call.tool_name === "shell") return uncoloured(output);
  if (result?.details?.child_thread_ids) return reports(output);
  return output === result?.details?.status || (call.tool_name === "apply_patch" && output === "completed") ? "" : readable(output);
}

/** @param {Item} item */
function outcome({ result }) {
  if (!result || result.ephemeral) return { text: "running", tone: "running" };
  const { exit_code: code, status } = result.details ?? {};
  const tone = result.tool_is_error ? "bad" : "good";
  if (typeof code === "number" && (code !== 0 || !result.tool_is_error)) return { text: `exit ${code}`, tone };
  if (result.partial) return { text: "unfinished", tone: "warn" };
  if (!result.tool_is_error) return { text: "done", tone };
  return { text: !status || status === "completed" ? "failed" : status, tone };
}
