/** The parts of an answer, as the Question and Pond views show them. */
import { html, muted, note } from "../core/dom.js";

const [LONG_FRACTION, LONG_FORMULA] = [40, 240];

export const badge = (words, tone = "", title = undefined) => html("span", { class: `badge ${tone}`, title }, words);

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

function figure({ shown, fraction, kind, rows, omitted, table }) {
  if (table) return conditionalTable(table, omitted);
  if (rows) return [html("ul", { class: "states" }, rows.map(tableRow)), omitted && muted(`and ${omitted} less likely rows`)];
  const value = html("span", { class: "value" }, approximately(shown, kind).replace(/inf$/, "∞"));
  return html("div", { class: "headline" }, value, fraction && fraction !== shown && exactly(fraction));
}

/** The derivation has it typeset. This is the text that SymPy reads. */
function inSymbols({ formula, symbols }) {
  const lines = typeof formula === "string" ? [formula] : Object.entries(formula).map(([outcome, text]) => `${outcome}: ${text}`);
  const text = html("code", { class: "formula" }, lines.join("\n").replaceAll("**", "^"));
  const meanings = Object.entries(symbols).map(([name, meaning]) => name !== meaning && muted(`${name} is ${meaning}.`));
  const isLong = text.textContent.length > LONG_FORMULA;
  return [isLong ? html("details", {}, html("summary", {}, "The formula"), text) : text, meanings, muted("At the model's own numbers:")];
}

export function headline(answer) {
  const { question, kind, remark, formula } = answer;
  const caution = kind !== "exact" && html("p", {}, badge(remark || kind, "caution"));
  return [html("code", { class: "asked" }, question), formula && inSymbols(answer), figure(answer), caution, note(answer.note)];
}

/** That the model leaves a question open is an answer too, and no fault of the user's. */
export function undetermined(question, { message, hint, bounds }) {
  const value = bounds ? `From ${bounds.map((end) => Number(end.toPrecision(6))).join(" to ")}` : "Not determined";
  const headed = html("div", { class: "headline" }, html("span", { class: "value" }, value));
  return [html("code", { class: "asked" }, question), headed, html("p", {}, badge("not identifiable", "caution")), html("p", {}, `Here ${message}.`), muted(hint && `To settle it, ${hint}.`)];
}
