import { fill, html } from "./dom.js";

const TOKENS = new RegExp(
  [
    String.raw`(?<comment>#.*)`,
    String.raw`(?<literal>"(?:[^"\\]|\\.)*"?|\b\d+(?:\.\d+)?(?:e[+-]?\d+)?\b|\b(?:true|false)\b)`,
    "`[^`]*`?",
    String.raw`(?<keyword>[~|]|:=|\b(?:not|and|or|implies|supposing|in|if|else|for|observe|choose|knowing|maximize)\b)`,
    String.raw`(?<call>\b[A-Za-z_]\w*(?=\())`,
  ].join("|"),
  "g",
);
const LONGEST_COLOURED = 400;
const MOST_COLOURED_LINES = 3000;

function coloured(line) {
  if (line.length > LONGEST_COLOURED) return line;
  const parts = [];
  let end = 0;
  for (const match of line.matchAll(TOKENS)) {
    const kind = Object.keys(match.groups).find((name) => match.groups[name]);
    parts.push(line.slice(end, match.index), html("span", { class: kind }, match[0]));
    end = match.index + match[0].length;
  }
  return [parts, line.slice(end)];
}

/** The server counts columns in characters, and JavaScript in UTF-16 units. */
const offsetOf = (line, column) => [...line].slice(0, Math.max(column - 1, 0)).join("").length;

/** How many items two sequences have in common at the start, and then at the end. */
function sharedEnds(one, other) {
  const shared = Math.min(one.length, other.length);
  let [head, tail] = [0, 0];
  while (head < shared && one[head] === other[head]) head++;
  while (head + tail < shared && one.at(-1 - tail) === other.at(-1 - tail)) tail++;
  return [head, tail];
}

/** A text box with colours that can underline a place. A `page` has numbered lines; a field has one line. */
export class Editor {
  #lines = [];
  #marked = null;

  constructor(parent, { label, placeholder, page = false }) {
    const plain = { spellcheck: "false", autocapitalize: "off", autocomplete: "off" };
    this.isPage = page;
    this.input = html("textarea", { "aria-label": label, placeholder, oninput: () => this.#mirror(), ...plain });
    this.copy = html("div", { class: "mirror", "aria-hidden": "true" });
    this.root = html("div", { class: `editor ${page ? "page" : "field"}` }, this.copy, this.input);
    // The textarea scrolls itself for a moment when a new line outgrows it.
    this.input.addEventListener("scroll", () => (this.input.scrollTop = 0));
    parent.append(this.root);
    this.#mirror();
  }

  get value() {
    return this.input.value;
  }

  set value(text) {
    this.input.value = text;
    this.#mirror();
  }

  /** Show another version of the text, with the caret at the end of what differs. */
  revise(text) {
    const old = this.value;
    this.value = text;
    const [, tail] = sharedEnds(old, this.value);
    this.input.setSelectionRange(this.value.length - tail, this.value.length - tail);
  }

  /** The element that shows the caret's line. */
  get caretLine() {
    return this.copy.children[this.value.slice(0, this.input.selectionEnd).split("\n").length - 1];
  }

  onInput(react) {
    this.input.addEventListener("input", react);
  }

  /** Enter submits, unless a completion has taken it. */
  onSubmit(react) {
    this.input.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || event.defaultPrevented || event.isComposing) return;
      event.preventDefault();
      react();
    });
  }

  /** Underline the word at a place; with no place, underline nothing. */
  mark(place) {
    if (this.#marked !== null) fill(this.copy.children[this.#marked], coloured(this.#lines[this.#marked]));
    this.#marked = place?.line ? Math.min(place.line, this.#lines.length) - 1 : null;
    this.input.setAttribute("aria-invalid", this.#marked !== null);
    if (this.#marked === null) return;
    const line = this.#lines[this.#marked];
    const start = offsetOf(line, place.column);
    const word = place.column ? line.slice(start).match(/^(?:[\p{L}\p{N}_]+|.?)/u)[0] : line;
    const [before, after] = [line.slice(0, start), line.slice(start + word.length)];
    fill(this.copy.children[this.#marked], coloured(before), html("mark", {}, word || "\u00a0"), coloured(after));
  }

  goTo({ line, column }) {
    const row = Math.min(line, this.#lines.length) - 1;
    const caret = this.#lines.slice(0, row).join("").length + row + offsetOf(this.#lines[row], column);
    this.input.focus({ preventScroll: true });
    this.input.setSelectionRange(caret, caret);
    this.copy.children[row].scrollIntoView({ block: "center" });
  }

  /** Copy the lines that changed, so that typing stays quick in a long text. */
  #mirror() {
    this.mark(null);
    const [old, lines] = [this.#lines, this.value.split("\n")];
    const [head, tail] = sharedEnds(old, lines);
    for (const stale of [...this.copy.children].slice(head, old.length - tail)) stale.remove();
    const plain = lines.length > MOST_COLOURED_LINES;
    const fresh = lines.slice(head, lines.length - tail).map((line) => html("div", {}, plain ? line : coloured(line)));
    this.copy.insertBefore(fill(new DocumentFragment(), fresh), this.copy.children[head] ?? null);
    this.#lines = lines;
  }
}
