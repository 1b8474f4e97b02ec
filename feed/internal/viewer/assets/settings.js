// What the page remembers between visits: the token and the theme. Each mount of
// a feed has its own. Where a browser denies storage, they last as long as the page.

/** @type {Map<string, string>} */
const remembered = new Map();

/** @param {string} name */
const keyOf = (name) => `steno.${name}:${location.pathname}`;

/** @param {"token" | "theme"} name */
export function recall(name) {
  try {
    return localStorage.getItem(keyOf(name)) ?? remembered.get(name) ?? "";
  } catch {
    return remembered.get(name) ?? "";
  }
}

/** @param {"token" | "theme"} name @param {string} value */
export function remember(name, value) {
  try {
    localStorage.setItem(keyOf(name), value);
  } catch {
    remembered.set(name, value);
  }
}
