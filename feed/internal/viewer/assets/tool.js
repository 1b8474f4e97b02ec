// Draws a tool call with its result.

import { clamp } from "./clamp.js";
import { copyButton } from "./clipboard.js";
import { diff } from "./diff.js";
import { h } from "./dom.js";
import { count, dotted, duration } from "./format.js";
import { marks } from "./marks.js";
import { coloured, play } from "./terminal.js";
import { direction } from "./text.js";
import { listed, parseObject, readable, reports, unwrapped } from "./tooltext.js";

/** @import {Item} from "./fold.js" */
/** @import {Change} from "./types.js" */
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
  subagent: ({ path }) => ({ label: "Sub-agent", subject: path }),
  Agent: ({ prompt }) => ({ label: "Sub-agent", subject: prompt }),
  wait: ({ thread_ids: ids }) => ({ label: "Wait", subject: Array.isArray(ids) && count(ids.length, "sub-agent") }),
  // The checklist itself follows, as a plan.
  TodoWrite: ({ todos }) => ({ label: "Checklist", subject: Array.isArray(todos) && count(todos.length, "step") }),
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

  const shell = name === "shell";
  const subject = clamp(String(look.subject ?? ""), expanded, "start");
  const asked = clamp(known ? "" : listed(call.tool_input_json ?? ""), expanded, "start");
  const screen = outputOf(item);
  const output = clamp(screen.text, expanded, shell ? "end" : "start");
  const { text, tone } = outcome(item);
  return h("div.tool", {},
    h("div.call", {},
      h("span.label", {}, look.label),
      shell || !known ? h("code.subject", {}, subject.text) : h("span.subject", { dir: direction(subject.text) }, subject.text),
      shell && Boolean(known) && copyButton("command"),
      h(`span.outcome.${tone}`, {}, dotted(text, duration(result?.details?.duration_ms)))),
    subject.button,
    shell && cwd && typeof input.cwd === "string" && input.cwd !== cwd && h("pre.input", {}, `in ${input.cwd}`),
    asked.text && h("pre.input", {}, asked.text),
    asked.button,
    look.changes?.map((change) => diff(change, cwd, expanded)),
    shell && output.button,
    output.text && h("div.result", {}, copyButton("output"), h("pre.output", {}, coloured(screen, output.start, output.text))),
    !shell && output.button,
    marks(call, result));
}

/** @param {Item} item a command */
export const commandOf = ({ envelope }) => String(looks.shell(parseObject(envelope.tool_input_json) ?? {}).subject);

/** @param {Item} item */
export function outputOf({ envelope: call, result }) {
  const output = result?.tool_result ?? "";
  if (call.tool_name === "shell") return play(output);
  if (result?.details?.child_thread_ids) return play(reports(output));
  const onlyStatus = output === result?.details?.status || (call.tool_name === "apply_patch" && output === "completed");
  return play(onlyStatus ? "" : readable(output));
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
