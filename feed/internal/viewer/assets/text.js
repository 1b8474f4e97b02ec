// Keeps text as it was written, in any script.

/** The controls that reorder text, and those that a page would hide. */
const controls = /[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;
const rightToLeft = /[\p{Script=Hebrew}\p{Script=Arabic}\p{Script=Syriac}\p{Script=Thaana}\p{Script=Nko}]/u;
const graphemes = new Intl.Segmenter();

/** Spells out controls, so that U+202E cannot make gnp.exe read as exe.png. @param {string} text */
export const visible = (text) =>
  text.replace(controls, (control) => `⟨U+${control.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0")}⟩`);

/** The direction of most of a text's words. Its first word may well be the name of a file. @param {string} text */
export function direction(text) {
  if (!rightToLeft.test(text)) return "ltr";
  const words = text.split(/\s+/).filter((word) => /\p{L}/u.test(word));
  const lead = 2 * words.filter((word) => rightToLeft.test(word)).length - words.length;
  return lead > 0 || (lead === 0 && rightToLeft.test(words[0] ?? "")) ? "rtl" : "ltr";
}

/** The last place up to index at which a cut splits no emoji or accent. @param {string} text @param {number} index */
export function boundary(text, index) {
  if (index <= 0) return 0;
  return graphemes.segment(text).containing(index)?.index ?? text.length;
}

/** @param {string} text @param {number} length */
export const shorten = (text, length) => (text.length > length ? `${text.slice(0, boundary(text, length))}…` : text);
