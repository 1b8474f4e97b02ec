// Follows the end of a growing transcript, unless the reader has scrolled up; then
// it keeps what they are reading still, whatever changes above it.

export class Scroller {
  following = true;
  /** Whether the content ends before the thread does, so that its end is nothing to follow. */
  partial = false;
  #top = 0;
  #element;

  /** @param {HTMLElement} element @param {() => void} moved */
  constructor(element, moved) {
    this.#element = element;
    element.onscroll = () => {
      if (!element.isConnected) return;
      this.#notice();
      moved();
    };
    // What the reader unfolds must not slide away.
    element.addEventListener("click", ({ target }) => {
      if (target instanceof Element && target.closest(".expand, summary, [data-source]")) this.following = false;
      moved();
    });
    new ResizeObserver(moved).observe(element);
  }

  /** Whether the top is within a screen's height. */
  get nearTop() {
    return this.#element.scrollTop < this.#element.clientHeight;
  }

  get nearBottom() {
    const { scrollHeight, scrollTop, clientHeight } = this.#element;
    return scrollHeight - scrollTop < 2 * clientHeight;
  }

  /** Notes the reader's place, which the element loses when it leaves the page. Its last scroll event may not have come. */
  save() {
    if (this.#element.isConnected) this.#notice();
  }

  restore() {
    if (this.#element.scrollTop === 0) this.#scrollTo(this.#top);
  }

  /** @param {() => void} change alters the content */
  keep(change) {
    this.#notice();
    if (this.partial) this.following = false;
    const anchor = this.following ? undefined : this.#anchor();
    const before = anchor?.getBoundingClientRect().top ?? 0;
    change();
    this.#top = this.#element.scrollTop; // less content may have moved it
    if (this.following) return this.toEnd();
    const shift = anchor?.isConnected ? anchor.getBoundingClientRect().top - before : 0;
    if (shift) this.#scrollTo(this.#element.scrollTop + shift);
    this.following = this.#atEnd && !this.partial;
  }

  toEnd() {
    this.following = true;
    // Scrolling in vain would cut short a scroll that the reader has just begun.
    if (!this.#atEnd) this.#scrollTo(this.#element.scrollHeight);
  }

  /** @param {HTMLElement} target */
  reveal(target) {
    const margin = parseFloat(getComputedStyle(target).scrollMarginTop);
    this.#scrollTo(this.#element.scrollTop + this.#offset(target) - margin);
    this.following = this.#atEnd;
    target.focus({ preventScroll: true });
  }

  /** Scrolls on if a mark lies far down in what was revealed. @param {Range | undefined} mark */
  include(mark) {
    const beyond = mark ? this.#offset(mark) - this.#element.clientHeight / 2 : 0;
    if (beyond > 0) this.#scrollTo(this.#element.scrollTop + beyond);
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

  /** @param {Element | Range} target */
  #offset(target) {
    return target.getBoundingClientRect().top - this.#element.getBoundingClientRect().top;
  }

  /** What a link has led to while it is in view, or else the first item that reaches into view. */
  #anchor() {
    const target = this.#element.querySelector(".target");
    if (target && this.#offset(target) > -2 && this.#offset(target) < this.#element.clientHeight) return target;
    const { top } = this.#element.getBoundingClientRect();
    return [...this.#element.querySelectorAll(".item")].find((item) => item.getBoundingClientRect().bottom > top);
  }
}
