// What the feed sends, as far as the page reads it. See docs/contract.md.

/**
 * @typedef {object} Envelope
 * @property {string} kind
 * @property {number} seq
 * @property {string} [key]
 * @property {string} [turn_id]
 * @property {string?} [item_id]
 * @property {string?} [timestamp_iso]
 * @property {string?} [text]
 * @property {string?} [model]
 * @property {string?} [end_reason]
 * @property {string} [note]
 * @property {string?} [tool_call_id]
 * @property {string?} [tool_name]
 * @property {string?} [tool_input_json]
 * @property {string?} [tool_result]
 * @property {boolean} [tool_is_error]
 * @property {boolean} [thinking_encrypted]
 * @property {boolean} [ephemeral]
 * @property {boolean} [partial]
 * @property {boolean} [recovered]
 * @property {boolean} [truncated]
 * @property {number?} [context_used_tokens]
 * @property {number?} [context_window_tokens]
 * @property {number?} [usage_input_tokens]
 * @property {number?} [usage_cached_input_tokens]
 * @property {number?} [usage_output_tokens]
 * @property {Details} [details]
 * @property {Tree[]} [tree] its Markdown, which the page adds where there is no server to ask
 */

/**
 * @typedef {object} Details
 * @property {{type?: string, name?: string, path?: string, url?: string}[]} [attachments]
 * @property {{step: string, status: string}[]} [steps]
 * @property {string[]} [child_thread_ids]
 * @property {string} [summary]
 * @property {string} [status]
 * @property {string} [reason]
 * @property {string} [of]
 * @property {Tokens} [attributed]
 * @property {number} [exit_code]
 * @property {number} [duration_ms]
 */

/** @typedef {{input: number, cached: number, output: number}} Tokens Input includes cached. */

/**
 * @typedef {object} Thread
 * @property {string} id
 * @property {number} next_seq
 * @property {boolean} in_flight
 * @property {boolean} [unrecorded]
 * @property {Tokens} tokens
 * @property {string} [parent_id]
 * @property {boolean} [fork]
 * @property {string} [title]
 * @property {string} [prompt]
 * @property {string} [name]
 * @property {string} [agent]
 * @property {string} [project]
 * @property {Record<string, string>} [labels]
 * @property {string} [created]
 * @property {string} [cwd]
 * @property {string} [model]
 * @property {string} [updated]
 * @property {string} [turn_id]
 * @property {string} [turn_end]
 */

/**
 * @typedef {{type: "hello" | "pong"}
 *   | {type: "ack", thread?: string, list?: boolean}
 *   | {type: "recovery" | "live", thread: string, envelopes: Envelope[], next: number}
 *   | {type: "viewer.closing", thread: string, summary: Summary, trees: Trees}
 *   | {type: "threads", threads?: Thread[], deleted?: string[]}
 *   | {type: "error", thread?: string, error: {code: string, message: string}}} Frame
 */

/** @typedef {string | {tag: string, children?: Tree[], href?: string, title?: string, class?: string, start?: number}} Tree */
/** @typedef {Record<number, Tree[]>} Trees By seq. */
/** @typedef {{run: boolean, run_thread?: string}} Site */
/** @typedef {{seq?: number, path?: string, kind?: string, diff?: string, move_path?: string, omitted?: boolean}} Change */
/** @typedef {{changes: Change[], count: number}} Changes */
/** @typedef {{thread_id: string, turn_id: string, seq: number, kind: string, snippet: string, matches: [number, number][]}} Hit */

/**
 * @typedef {object} Row See report.Row.
 * @property {string} key
 * @property {string[]} keys
 * @property {Tokens} tokens
 * @property {number?} cost_usd
 * @property {number} [priced_cost_usd]
 * @property {string[]} [unpriced_models]
 * @property {number} turns_with_unreported_usage
 */

/**
 * @typedef {object} Summary See digest.Summary.
 * @property {Row} total
 * @property {Row[]} models
 * @property {Tokens} subagents
 * @property {number?} subagent_cost_usd
 * @property {number} incomplete
 * @property {string} prices_date
 * @property {{turn_id: string, time?: string, turns: number, tokens: Record<string, number>, unreported: boolean}[]} columns
 * @property {string[]} reverted
 * @property {Envelope?} plan
 * @property {number} context_used
 * @property {number} context_window
 * @property {number} files
 */

/**
 * @typedef {object} Overview See digest.Overview.
 * @property {Row} total
 * @property {number} incomplete
 * @property {string} prices_date
 * @property {Row[]} groups
 * @property {number} group_count
 * @property {"day" | "week" | "month"} step
 * @property {Row[]} cells
 * @property {number} billed
 * @property {number} selected
 * @property {Row[]} costliest
 * @property {string[]} labels
 * @property {Thread[]} threads
 * @property {boolean} damaged
 */

export {};
