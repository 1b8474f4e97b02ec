// Builds and updates elements. A string only ever becomes a text node, with its controls spelled out.

import { visible } from "./text.js";

/** @typedef {Node | string | false | null | undefined | Child[]} Child */

/**
 * Makes an element.
 * @param {string} name a tag with any classes, as in "div.note.gap"
 * @param {Record<string, string | number | false | undefined>} [attributes] false and undefined are left out
 * @param {...Child} children
 */
export function h(name, attributes = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  for (const [key, value] of Object.entries(attributes)) {
    if (value !== false && value !== undefined) element.setAttribute(key, key === "title" ? visible(String(value)) : String(value));
  }
  if (classes.length) element.classList.add(...classes);
  append(element, children);
  return element;
}

/** @param {Element} parent @param {Child} child */
function append(parent, child) {
  if (Array.isArray(child)) child.forEach((c) => append(parent, c));
  else if (child) parent.append(typeof child === "string" ? visible(child) : child);
}

/** Sets a style, which the page's policy forbids as an attribute. @param {HTMLElement} element @param {Record<string, string>} style */
export function styled(element, style) {
  Object.assign(element.style, style);
  return element;
}

/** @param {string} id an element of index.html */
export const byID = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * Gives parent the look of children, keeping the nodes that it can, so that the
 * reader's selection, focus and unfolded details survive.
 * @param {Element} parent
 * @param {...Child} children
 */
export function fill(parent, ...children) {
  morphChildren(parent, h("div", {}, children));
}

/** @param {Element} old @param {Element} fresh */
function morphChildren(old, fresh) {
  const wanted = [...fresh.childNodes];
  const present = [...old.childNodes];
  present.slice(wanted.length).forEach((node) => node.remove());
  wanted.forEach((node, i) => (i < present.length ? morph(present[i], node) : old.append(node)));
}

/** @param {ChildNode} old @param {ChildNode} fresh */
function morph(old, fresh) {
  if (old instanceof Text && fresh instanceof Text) {
    if (!fresh.data.startsWith(old.data)) old.data = fresh.data;
    else if (fresh.length > old.length) old.appendData(fresh.data.slice(old.length));
  } else if (old instanceof HTMLElement && fresh instanceof HTMLElement && old.tagName === fresh.tagName) {
    for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
      const value = fresh.getAttribute(name);
      if (name === "open" || value === old.getAttribute(name)) continue;
      if (name === "style") old.style.cssText = fresh.style.cssText; // the policy forbids the attribute
      else if (value === null) old.removeAttribute(name);
      else old.setAttribute(name, value);
    }
    morphChildren(old, fresh);
  } else {
    old.replaceWith(fresh);
  }
}

/**
 * Makes these very elements parent's children, and leaves alone those in place.
 * @param {Element} parent
 * @param {Element[]} children
 */
export function arrange(parent, children) {
  const wanted = new Set(children);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  let next = parent.firstElementChild;
  for (const child of children) {
    if (child === next) next = next.nextElementSibling;
    else parent.insertBefore(child, next);
  }
}

/**
 * Keeps a value for each key from one drawing to the next.
 * @template T
 */
export class Keyed {
  /** @type {Map<string, T>} */
  #before = new Map();
  /** @type {Map<string, T>} */
  #now = new Map();

  /** A key that is used twice in one drawing has two values. @param {string} key @param {() => T} make */
  use(key, make) {
    while (this.#now.has(key)) key += "+";
    const value = this.#before.get(key) ?? make();
    this.#now.set(key, value);
    return value;
  }

  /** Ends a drawing, and forgets what it did not use. */
  sweep() {
    this.#before = this.#now;
    this.#now = new Map();
  }
}
