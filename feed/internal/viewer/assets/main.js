// Starts the live viewer: it joins the connection, the list and the page that the address names.

import { takeToken } from "./access.js";
import { request, session } from "./api.js";
import { Catalog } from "./catalog.js";
import { openDrawer, setUpDrawers, setUpKeys, setUpTheme } from "./controls.js";
import { byID } from "./dom.js";
import { Layout, oncePerFrame } from "./layout.js";
import { ListView } from "./list.js";
import { OverviewPage } from "./overviewpage.js";
import { followRoutes, link, linkTo, route } from "./route.js";
import { SearchPage } from "./searchpage.js";
import { Socket } from "./socket.js";
import { feedSource } from "./source.js";
import { setUpAccess, showStatus } from "./status.js";
import { ThreadPage } from "./threadpage.js";
import { openThread, threadKeys, ThreadPages } from "./threadpages.js";
import { WaitingPage } from "./waitingpage.js";

/** @import {Frame} from "./types.js" */

const filter = /** @type {HTMLInputElement} */ (byID("filter"));
const changed = oncePerFrame(draw);
const layout = new Layout();
const socket = new Socket(onFrame, onState);
const catalog = new Catalog(listChanged);
const list = new ListView(byID("threads"), catalog);
const threadPages = new ThreadPages((id) => new ThreadPage(id, catalog.threads, feedSource, socket, changed));
let overview = new OverviewPage(catalog, changed);
let search = new SearchPage(changed);
let listDue = true;
/** @type {string?} The token that what the page holds was read with. */
let readWith = null;

function listChanged() {
  listDue = true;
  if (!location.hash) land();
  changed();
}

function onState() {
  const { state } = socket;
  if (state === "refused" || (state === "live" && readWith !== session.token)) forget();
  if (state === "live" && readWith === null) {
    readWith = session.token;
    navigate(false);
  }
  changed();
}

/** Drops all that a token has read. */
function forget() {
  readWith = null;
  layout.open(null, {}, false);
  threadPages.clear();
  catalog.clear();
  overview = new OverviewPage(catalog, changed);
  search = new SearchPage(changed);
  listDue = true;
}

/** @param {Frame} frame */
function onFrame(frame) {
  const thread = openThread(layout);
  if (frame.type === "hello") {
    socket.send({ type: "subscribe", list: true });
  } else if (frame.type === "threads") {
    catalog.apply(frame.threads ?? [], frame.deleted ?? []);
    layout.page?.refresh(frame.threads ?? [], frame.deleted ?? []);
  } else if ("thread" in frame && frame.thread) {
    if (frame.thread === thread?.id) thread.take(frame);
  } else if (frame.type === "ack") {
    catalog.reload();
    if (thread) catalog.find(thread.id);
    layout.page?.reconnected();
  } else if (frame.type === "error") {
    socket.retry();
  }
}

/** Shows what the address names. @param {boolean} returning */
function navigate(returning) {
  if (takeToken()) socket.connect();
  if (readWith === null) return;
  const now = route();
  if (now.thread) {
    layout.open(threadPages.get(now.thread), now, returning);
    catalog.find(now.thread);
  } else if (location.hash) {
    layout.open(now.view === "search" ? search : overview, now, returning);
  }
  listChanged();
}

/** Chooses the first page: a run's own thread, else one that is running, else the overview. */
async function land() {
  if (readWith === null || !catalog.listing.value) return;
  if (socket.site.run) {
    if (layout.page?.kind !== "waiting") layout.open(new WaitingPage(socket), {}, false);
    const site = await request("viewer/site").catch(() => null);
    if (site?.run_thread && !location.hash) location.replace(linkTo(site.run_thread));
    return;
  }
  const roots = [...catalog.threads.values()].filter((thread) => !thread.parent_id || thread.fork);
  const running = roots.find((thread) => thread.in_flight);
  if (running) location.replace(linkTo(running.id));
  else if (roots.length > 1) location.replace(link({ view: "overview" }));
  // A new store's first thread is still opened when its turn begins.
  else if (layout.page !== overview) layout.open(overview, {}, false);
}

function draw() {
  const open = openThread(layout)?.id ?? "";
  if (listDue) list.show(open);
  listDue = false;
  showStatus(socket);
  layout.show(Boolean(catalog.threads.get(open)?.in_flight));
}

setUpTheme();
setUpDrawers();
setUpAccess(socket);
setUpKeys({
  ...threadKeys(layout, list, listChanged),
  "/": () => {
    openDrawer("menu");
    filter.focus();
  },
  o: () => (location.hash = link({ view: "overview" })),
  s: () => (layout.page === search ? search.focus() : (location.hash = link({ view: "search" }))),
});
filter.oninput = () => catalog.narrow(filter.value);
filter.onkeydown = ({ key }) => {
  if (key !== "Enter") return;
  list.step("", 1);
  filter.blur();
  layout.escape();
  listChanged();
};
setInterval(listChanged, 30_000); // for "2 min ago"

takeToken();
socket.connect();
followRoutes(navigate);
