// Makes a tool's input and output readable.

import { dotted } from "./format.js";
import { play } from "./terminal.js";

/** @param {string?} [json] @returns {Record<string, any>?} null unless json is an object */
export function parseObject(json) {
  try {
    return json?.startsWith("{") ? JSON.parse(json) : null;
  } catch {
    return null;
  }
}

/** A JSON object as a line for each member, and anything else as it is. @param {string} json */
export function listed(json) {
  // JavaScript would round a number this long.
  const object = /\d{16}/.test(json) ? null : parseObject(json);
  if (!object) return json;
  return Object.entries(object)
    .filter(([, value]) => value !== null)
    .map(([name, value]) => `${name}: ${typeof value === "string" ? value.trimEnd().replaceAll("\n", "\n  ") : JSON.stringify(value, played)}`)
    .join("\n");
}

/** JSON would spell out the colours of a nested string. @param {string} _ @param {unknown} value */
const played = (_, value) => (typeof value === "string" ? play(value).text : value);

/** The text of an MCP result that holds only text and media; else as listed. @param {string} result */
export function readable(result) {
  const { content, structuredContent } = parseObject(result) ?? {};
  const simple = Array.isArray(content) && content.length > 0 && content.every((part) => ["text", "image", "audio"].includes(part?.type));
  if (!simple || (structuredContent && /\d{16}/.test(result))) return listed(result);
  const parts = content.map((part) => (part.type === "text" ? part.text : `[${dotted(part.type, part.mimeType)}]`));
  const structured = structuredContent ? JSON.stringify(structuredContent) : "";
  return (structured && !parts.includes(structured) ? [...parts, listed(structured)] : parts).join("\n");
}

/** What the sub-agents of a result have said, with any state but a normal one. @param {string} result */
export function reports(result) {
  const states = Object.values(parseObject(result) ?? {});
  if (!states.length || !states.every((state) => typeof state?.status === "string")) return listed(result);
  return states
    .map(({ status, message }) => dotted(!["pendingInit", "completed"].includes(status) && status, message))
    .filter(Boolean)
    .join("\n\n");
}

/** The script of a command that does nothing but hand one to the shell. @param {string} command */
export function unwrapped(command) {
  const word = /^(?:\/usr)?\/bin\/(?:ba|z)?sh -l?c (.+)$/s.exec(command)?.[1] ?? "";
  const literals = word.match(/'[^']*'|"(?:[^"\\$`]|\\.)*"|[\w./,:=+@%-]+/gy);
  if (!literals || literals.join("") !== word) return command;
  return literals.map((part) => {
    if (part[0] === "'") return part.slice(1, -1);
    return part[0] === '"' ? part.slice(1, -1).replace(/\\([\\"$`])/g, "$1") : part;
  }).join("");
}
