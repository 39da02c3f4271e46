/** The parts of an answer, as the Question and Pond views show them. */
import { announce, embedded, html, link, muted } from "../core/dom.js";

const LONG_FRACTION = 40;
const WITHOUT_ANSWER = ".answer, .answer + .grid { display: none; }"; // the headline has it
const NARROW_TABLES = ".ponder td, .ponder th { min-width: 0 !important; white-space: normal !important; }"; // or a panel cuts them off
const TONES = { proved: "good", "checked numerically": "good", rejected: "bad" };

const badge = (words, tone = "", title = undefined) => html("span", { class: `badge ${tone}`, title }, words);

/** A comparison of estimates is true or false, and not nearly so. */
export const approximately = (shown, kind) => (kind === "estimate" && /\d/.test(shown) ? `≈ ${shown}` : shown);

function tableRow({ label, value, shown }) {
  const meter = html("div", { class: "meter" }, html("span", {}, label), html("span", {}, shown));
  meter.style.setProperty("--share", `${100 * value}%`);
  return html("li", {}, meter);
}

function exactly(fraction) {
  if (fraction.length <= LONG_FRACTION) return html("span", { class: "fraction" }, `= ${fraction}`);
  return html("details", { class: "muted" }, html("summary", {}, "The exact fraction"), fraction);
}

function conditionalTable({ headings, rows }, omitted) {
  const line = (tag, cells) => html("tr", {}, cells.map((cell) => html(tag, {}, cell)));
  const table = html("table", { class: "comparison" }, line("th", headings), rows.map((row) => line("td", row)));
  return [html("div", { class: "embedded" }, table), omitted && muted(`and ${omitted} more rows`)];
}

export function headline({ question, shown, fraction, kind, remark, rows, omitted, table }) {
  const caution = kind !== "exact" && html("p", {}, badge(remark || kind, "caution"));
  if (table) return [html("code", { class: "asked" }, question), conditionalTable(table, omitted), caution];
  return [
    html("code", { class: "asked" }, question),
    rows
      ? [html("ul", { class: "states" }, rows.map(tableRow)), omitted && muted(`and ${omitted} less likely rows`)]
      : html(
          "div",
          { class: "headline" },
          html("span", { class: "value" }, approximately(shown, kind)),
          fraction && fraction !== shown && exactly(fraction),
        ),
    caution,
  ];
}

function copier(words, text) {
  return link(words, async ({ target }) => {
    try {
      await navigator.clipboard.writeText(text);
    } catch {
      return announce({ message: "The browser does not let this page copy" });
    }
    target.textContent = "Copied";
    setTimeout(() => (target.textContent = words), 1200);
  });
}

export function working({ derivation }, note) {
  const { verdict, reason, markdown, latex } = derivation;
  const copiers = [copier("Copy Markdown", markdown), copier("Copy LaTeX", latex)];
  const check = badge(`Checker: ${verdict}`, TONES[verdict] ?? "caution", reason || undefined);
  return [
    html("div", { class: "row wrap" }, html("h2", {}, "Derivation"), check, html("span", { class: "grow" }), copiers),
    TONES[verdict] !== "good" && muted(reason),
    muted(note),
    embedded(derivation, WITHOUT_ANSWER + NARROW_TABLES),
  ];
}
