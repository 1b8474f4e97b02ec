// Marks the words of a search in an item, and leaves its elements alone.

const maxMarks = 500;

/**
 * Marks words in element, and nowhere else. Returns the first mark.
 * @param {Element?} element
 * @param {string} [words] with spaces between them
 */
export function highlight(element, words = "") {
  const literals = words.split(" ").filter(Boolean).map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  const ranges = element && literals.length > 0 ? find(element, new RegExp(literals.join("|"), "gi")) : [];
  CSS.highlights?.set("found", new Highlight(...ranges));
  return ranges.at(0);
}

/** @param {Element} element @param {RegExp} pattern */
function find(element, pattern) {
  const ranges = [];
  const texts = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  for (let text = texts.nextNode(); text; text = texts.nextNode()) {
    if (text.parentElement?.closest("button, summary")) continue;
    for (const { 0: word, index } of (text.textContent ?? "").matchAll(pattern)) {
      if (ranges.length === maxMarks) return ranges;
      const range = new Range();
      range.setStart(text, index);
      range.setEnd(text, index + word.length);
      ranges.push(range);
    }
  }
  return ranges;
}
