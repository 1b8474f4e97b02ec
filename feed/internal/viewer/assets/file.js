// Starts the viewer in a saved file, on the threads that the file holds.

import { FeedError } from "./api.js";
import { Catalog } from "./catalog.js";
import { setUpDrawers, setUpKeys, setUpTheme } from "./controls.js";
import { byID } from "./dom.js";
import { Layout, oncePerFrame } from "./layout.js";
import { ListView } from "./list.js";
import { followRoutes, route } from "./route.js";
import { ThreadPage } from "./threadpage.js";
import { openThread, threadKeys, ThreadPages } from "./threadpages.js";

/** @import {Source} from "./source.js" */
/** @import {Changes, Envelope, Summary, Thread, Trees} from "./types.js" */

/** A thread of up to this many envelopes is drawn whole, for the browser's own search and for printing. */
const pageSize = 2000;

/** @type {{thread: Thread, summary: Summary, changes: Changes, envelopes: Envelope[], trees: Trees}[]} */
const saved = JSON.parse(byID("threads-data").textContent ?? "");

/** @param {string} id */
function find(id) {
  const found = saved.find(({ thread }) => thread.id === id);
  if (!found) throw new FeedError(403, "forbidden", "that thread is not in this file");
  return found;
}

/** @type {Source} */
const source = {
  async history(id, { from = 0, before }) {
    const { envelopes, trees } = find(id);
    const side = envelopes.filter((e) => (before === undefined ? e.seq >= from : e.seq < before));
    const page = before === undefined ? side.slice(0, pageSize) : side.slice(-pageSize);
    return { envelopes: page.map((e) => ({ ...e, tree: trees[e.seq] })), has_more: side.length > page.length };
  },
  findTurn: async (id, turn) => find(id).envelopes.find((e) => e.turn_id === turn)?.seq ?? -1,
  summary: async (id) => find(id).summary,
  changes: async (id) => find(id).changes,
};

document.body.replaceChildren(/** @type {HTMLTemplateElement} */ (byID("page")).content);

const layout = new Layout();
const changed = oncePerFrame(() => {
  list.show(openThread(layout)?.id ?? "");
  layout.show(false);
});
const catalog = new Catalog(changed);
const list = new ListView(byID("threads"), catalog);
const pages = new ThreadPages((id) => new ThreadPage(id, catalog.threads, source, null, changed));

document.body.classList.add("saved");
catalog.limit = saved.length;
catalog.merge(saved.map(({ thread }) => thread));
setUpTheme();
setUpDrawers();
setUpKeys(threadKeys(layout, list, changed));
followRoutes((returning) => {
  layout.open(pages.get(route().thread ?? saved[0].thread.id), route(), returning);
  changed();
});
