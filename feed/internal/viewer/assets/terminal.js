// Plays output as a terminal would: it overwrites, erases and colours.

import { h } from "./dom.js";

/**
 * @typedef {object} Screen
 * @property {string} text
 * @property {string} styles a character for each of text's, whose code is its style; "" if there are none
 */

/** A style is a colour from 1 to 8 or none, with these. */
const colourBits = 15;
const bold = 16;
const faint = 32;
const widest = 1000;

/** A control sequence with its parameters and command, a string such as a link, another escape, a control, or text. */
const tokens = /\x1b\[([0-?]*)[ -/]*([@-~]|$)|\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)?|\x1b[ -/]*[0-~]?|[\x00-\x08\n-\x1f\x7f]|([^\x00-\x08\n-\x1f\x7f]+)/g;

/** @param {string} output @returns {Screen} */
export function play(output) {
  if (!/[\x00-\x08\x0b-\x1f\x7f]/.test(output)) return { text: output, styles: "" };
  const terminal = new Terminal();
  for (const [token, parameters, command, text] of output.matchAll(tokens)) {
    if (text) terminal.write(text);
    else if (command) terminal.obey(command, parameters.split(/[;:]/).map(Number));
    else terminal.control(token);
  }
  return {
    text: terminal.lines.map((line) => line.text).join("\n").toWellFormed(),
    styles: terminal.lines.map((line) => line.styles).join("\0"),
  };
}

/** The nodes for a part of a screen's text. @param {Screen} screen @param {number} start @param {string} part */
export function coloured({ styles }, start, part) {
  if (!styles) return part;
  return [...styles.slice(start, start + part.length).matchAll(/\0+|([^\0])\1{0,999}/g)].map(({ 0: run, index }) => {
    const style = run.charCodeAt(0);
    const text = part.slice(index, index + run.length);
    const classes = [style & colourBits && `ansi${(style & colourBits) - 1}`, style & bold && "bold", style & faint && "muted"];
    return style ? h("span", { class: classes.filter(Boolean).join(" ") }, text) : text;
  });
}

/** @param {string} line @param {number} at @param {string} text @param {string} blank fills a gap before it */
function overwrite(line, at, text, blank) {
  // Slicing copies a line that was just added to, which would make a long one quadratic.
  if (at === line.length) return line + text;
  return line.padEnd(at, blank).slice(0, at) + text + line.slice(at + text.length);
}

class Terminal {
  /** @type {Screen[]} */
  lines = [{ text: "", styles: "" }];
  #row = 0;
  #column = 0;
  #style = 0;

  /** @param {string} text */
  write(text) {
    const line = this.lines[this.#row];
    const at = this.#column;
    const styles = String.fromCharCode(this.#style).repeat(text.length);
    this.#column += text.length;
    line.text = overwrite(line.text, at, text, " ");
    line.styles = overwrite(line.styles, at, styles, "\0");
  }

  /** @param {string} control */
  control(control) {
    if (control === "\b") this.#column = Math.max(0, this.#column - 1);
    if (control === "\r" || control === "\n") this.#column = 0;
    if (control !== "\n") return;
    this.#row++;
    this.lines[this.#row] ??= { text: "", styles: "" };
  }

  /** Clearing the screen is passed over, as a terminal's scrollback does. @param {string} command @param {number[]} numbers */
  obey(command, numbers) {
    const n = Math.min(numbers[0] || 1, widest);
    if ("AF".includes(command)) this.#row = Math.max(0, this.#row - n);
    if ("BE".includes(command)) this.#row = Math.min(this.lines.length - 1, this.#row + n);
    if ("EF".includes(command)) this.#column = 0;
    if (command === "C") this.#column = Math.max(this.#column, Math.min(this.#column + n, widest));
    if (command === "D") this.#column = Math.max(0, this.#column - n);
    if (command === "G") this.#column = n - 1;
    if (command === "K") this.#eraseLine(numbers[0]);
    if (command === "J" && !numbers[0]) this.#eraseBelow();
    if (command === "m") this.#restyle(numbers);
  }

  /** @param {number} part 0 from the cursor on, 1 up to it, 2 all */
  #eraseLine(part) {
    const line = this.lines[this.#row];
    const end = part ? 0 : this.#column;
    const kept = part === 1 ? line.text.slice(this.#column + 1).padStart(line.text.length) : line.text.slice(0, end);
    line.text = kept;
    line.styles = line.styles.slice(0, kept.length);
  }

  #eraseBelow() {
    this.#eraseLine(0);
    this.lines.length = this.#row + 1;
  }

  /** Backgrounds and colours beyond the sixteen are dropped, since they may not suit the theme. @param {number[]} codes */
  #restyle(codes) {
    for (let i = 0; i < codes.length; i++) {
      const code = codes[i];
      if (code === 0) this.#style = 0;
      if (code === 1) this.#style |= bold;
      if (code === 2) this.#style |= faint;
      if (code === 22) this.#style &= colourBits;
      if ((code >= 30 && code <= 39) || (code >= 90 && code <= 97)) this.#style &= ~colourBits;
      if ((code >= 30 && code <= 37) || (code >= 90 && code <= 97)) this.#style |= (code % 10) + 1;
      if (code === 38 && codes[i + 1] === 5 && codes[i + 2] < 16) this.#style |= (codes[i + 2] % 8) + 1;
      if (code === 38 || code === 48) i += codes[i + 1] === 5 ? 2 : 4;
    }
  }
}
