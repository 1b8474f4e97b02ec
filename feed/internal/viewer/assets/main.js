// Joins the connection, the list and the open thread, and draws once a frame.

import { takeToken } from "./api.js";
import { Catalog } from "./catalog.js";
import { openDrawer, setUpDrawers, setUpKeys, setUpTheme } from "./controls.js";
import { byID, fill, h } from "./dom.js";
import { dotted, nameOf } from "./format.js";
import { ListView } from "./list.js";
import { panel } from "./panel.js";
import { Reading } from "./reading.js";
import { linkTo, route } from "./route.js";
import { remember } from "./settings.js";
import { Socket } from "./socket.js";
import { TranscriptView } from "./transcript.js";

/** @import {Frame, Thread} from "./types.js" */

const filter = /** @type {HTMLInputElement} */ (byID("filter"));
const access = /** @type {HTMLDialogElement} */ (byID("access"));
const states = { connecting: "Connecting", live: "Live", reconnecting: "Reconnecting", refused: "No access" };

const socket = new Socket(onFrame, changed);
const catalog = new Catalog(listChanged);
const list = new ListView(byID("threads"), listChanged);
/** @type {TranscriptView?} */
let view = null;
let frameDue = false;
let listDue = true;

function changed() {
  if (!frameDue) requestAnimationFrame(draw);
  frameDue = true;
}

function listChanged() {
  listDue = true;
  changed();
}

/** @param {Frame} frame */
function onFrame(frame) {
  if (frame.type === "hello") {
    socket.send({ type: "subscribe", list: true });
    view?.reading.follow();
  } else if (frame.type === "threads") {
    catalog.apply(frame.threads ?? [], frame.deleted ?? []);
  } else if ("thread" in frame && frame.thread) {
    if (frame.thread === view?.reading.id) view.reading.take(frame);
  } else if (frame.type === "ack") {
    catalog.reload().then(() => view && catalog.find(view.reading.id), () => socket.retry()).then(listChanged);
  } else if (frame.type === "error") {
    socket.retry();
  }
}

/** Shows what the address names. */
function navigate() {
  if (takeToken()) socket.connect();
  const { thread, turn } = route();
  if (thread !== (view?.reading.id ?? "")) {
    view?.reading.close();
    view = thread ? new TranscriptView(new Reading(thread, socket, changed), changed) : null;
    byID("stage").replaceChildren(view?.element ?? "");
    if (socket.state === "live") view?.reading.follow();
    if (view && catalog.loaded) catalog.find(thread);
    if (document.activeElement === document.body) view?.focus();
  }
  view?.goTo(turn);
  listChanged();
}

function draw() {
  frameDue = false;
  if (listDue && list.show(catalog, filter.value, view?.reading.id ?? "")) catalog.more().catch(() => socket.retry());
  listDue = false;
  if (!view && list.rows.length > 0) location.replace(linkTo(list.rows[0].thread.id));

  byID("connection").dataset.state = socket.state;
  fill(byID("connection"), states[socket.state]);
  if (socket.state !== "refused") access.close();
  else if (!access.open) access.showModal();

  const thread = view ? catalog.threads.get(view.reading.id) : undefined;
  const name = thread ? nameOf(thread) : view?.reading.fold.title || view?.reading.id;
  document.title = dotted(name && `${thread?.in_flight ? "● " : ""}${name}`, "steno");
  fill(byID("heading"), h("h1", { title: name }, name), thread && origin(thread));
  fill(byID("panel"), view?.reading.loaded && panel(view.reading, thread));
  if (view) view.show(thread);
  else fill(byID("stage"), catalog.loaded && h("p.edge", {}, "A thread shows here as soon as one is recorded."));
}

/** @param {Thread} thread */
function origin({ model, cwd, parent_id: id, fork }) {
  const parent = id && catalog.threads.get(id);
  return h("p", {},
    id && [h("a", { href: linkTo(id), title: parent ? nameOf(parent) : id }, fork ? "Original thread" : "Parent thread"), " · "],
    dotted(model, cwd));
}

/** @param {1 | -1} direction */
function stepThread(direction) {
  const row = list.rows[list.rows.findIndex(({ thread }) => thread.id === view?.reading.id) + direction];
  if (row) location.hash = linkTo(row.thread.id);
}

setUpTheme();
setUpDrawers();
setUpKeys({
  "/": () => (openDrawer("menu"), filter.focus()),
  Escape: () => (openDrawer(""), view?.focus()),
  "[": () => stepThread(-1),
  "]": () => stepThread(1),
  j: () => view?.scroller.step(1),
  k: () => view?.scroller.step(-1),
  End: () => view?.scroller.toEnd(),
});
filter.oninput = listChanged;
filter.onkeydown = ({ key }) => key === "Enter" ? byID("threads").querySelector("a")?.click() : undefined;
byID("access-form").onsubmit = (event) => {
  event.preventDefault();
  remember("token", /** @type {HTMLInputElement} */ (byID("token")).value.trim());
  socket.connect();
  changed();
};
addEventListener("hashchange", navigate);
setInterval(listChanged, 30_000); // for "2 min ago"

takeToken();
socket.connect();
navigate();
