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
 *   | {type: "threads", threads?: Thread[], deleted?: string[]}
 *   | {type: "error", thread?: string, error: {code: string, message: string}}} Frame
 */

export {};
