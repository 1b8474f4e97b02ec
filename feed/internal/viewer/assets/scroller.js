// Follows the end of a growing transcript, unless the reader has scrolled up; then
// it keeps what they are reading still, whatever changes above it.

export class Scroller {
  following = true;
  #top = 0;
  #element;

  /** @param {HTMLElement} element @param {() => void} moved */
  constructor(element, moved) {
    this.#element = element;
    element.onscroll = () => {
      this.#notice();
      moved();
    };
    // What the reader unfolds must not slide away.
    element.addEventListener("click", ({ target }) => {
      if (target instanceof Element && target.closest(".expand, summary")) this.following = false;
      moved();
    });
    new ResizeObserver(moved).observe(element);
  }

  /** Whether the top is within a screen's height. */
  get nearTop() {
    return this.#element.scrollTop < this.#element.clientHeight;
  }

  /** @param {() => void} change alters the content */
  keep(change) {
    this.#notice();
    const anchor = this.following ? undefined : this.#anchor();
    const before = anchor?.getBoundingClientRect().top ?? 0;
    change();
    this.#top = this.#element.scrollTop; // less content may have moved it
    if (this.following) return this.toEnd();
    const shift = anchor?.isConnected ? anchor.getBoundingClientRect().top - before : 0;
    if (shift) this.#scrollTo(this.#element.scrollTop + shift);
    this.following = this.#atEnd;
  }

  toEnd() {
    this.following = true;
    // Scrolling in vain would cut short a scroll that the reader has just begun.
    if (!this.#atEnd) this.#scrollTo(this.#element.scrollHeight);
  }

  /** @param {HTMLElement} target */
  reveal(target) {
    this.#scrollTo(this.#element.scrollTop + this.#offset(target));
    this.following = this.#atEnd;
    target.focus({ preventScroll: true });
  }

  /** Goes to the start of the next turn, or of the one before. @param {1 | -1} direction */
  step(direction) {
    const turns = [...this.#element.querySelectorAll("section")];
    const turn = direction > 0 ? turns.find((t) => this.#offset(t) > 2) : turns.findLast((t) => this.#offset(t) < -2);
    if (turn) this.reveal(turn);
    else if (direction > 0) this.toEnd();
  }

  get #atEnd() {
    const { scrollHeight, scrollTop, clientHeight } = this.#element;
    return scrollHeight - scrollTop - clientHeight < 2;
  }

  /** Takes note of any scrolling that the reader has done. */
  #notice() {
    const top = this.#element.scrollTop;
    if (top !== this.#top) this.following = this.#atEnd || (this.following && top > this.#top);
    this.#top = top;
  }

  /** @param {number} top */
  #scrollTo(top) {
    this.#element.scrollTop = top;
    this.#top = this.#element.scrollTop;
  }

  /** @param {Element} target */
  #offset(target) {
    return target.getBoundingClientRect().top - this.#element.getBoundingClientRect().top;
  }

  /** The first item that reaches into view. */
  #anchor() {
    const { top } = this.#element.getBoundingClientRect();
    return [...this.#element.querySelectorAll(".item")].find((item) => item.getBoundingClientRect().bottom > top);
  }
}
