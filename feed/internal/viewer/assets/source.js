// What a thread's page asks about its thread. The feed answers, or file.js does.

import { call, queryOf, request } from "./api.js";

/** @import {Changes, Envelope, Summary} from "./types.js" */

/**
 * @typedef {object} Source
 * @property {(id: string, range: {from?: number, before?: number, limit: number}) => Promise<{envelopes: Envelope[], has_more: boolean}>} history
 * @property {(id: string, turn: string) => Promise<number>} findTurn its first seq, or -1
 * @property {(id: string) => Promise<Summary>} summary
 * @property {(id: string) => Promise<Changes>} changes
 * @property {(id: string) => Promise<Blob>} [html] the thread as one file
 */

/** @param {string} id */
export const threadPath = (id) => `api/v1/threads/${encodeURIComponent(id)}`;

/** @param {string} id @param {string} route */
const viewerPath = (id, route) => `viewer/threads/${encodeURIComponent(id)}/${route}`;

/** @type {Source} */
export const feedSource = {
  history: (id, range) => request(`${threadPath(id)}/history?${queryOf(range)}`),
  findTurn: async (id, turn) => (await request(viewerPath(id, `turn?${queryOf({ id: turn })}`))).seq,
  summary: (id) => request(viewerPath(id, "summary")),
  changes: (id) => request(viewerPath(id, "changes")),
  html: async (id) => (await call(viewerPath(id, "html"))).blob(),
};
