/** The chosen variable's table as a grid: a row for each combination of its parents' states, a page at a time. */
import { callModel } from "../core/api.js";
import { Computed } from "../core/computed.js";
import { fill, html, link, note, option } from "../core/dom.js";
import { counted } from "../core/numbers.js";
import { state, watch } from "../core/store.js";
import { redo, undo } from "../core/workspace.js";
import { blockOf, copied, placed, turned } from "./clipboard.js";
import { report } from "./outcome.js";
import { Table } from "./table.js";

const [PAGE_ROWS, PAGE_CELLS] = [64, 1200];
const STEPS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1], Enter: [1, 0] };

const waiting = new Map(); // the `tables` of other models, by id
let tables = new Map(); // by name and shape, so that typed rows wait while another variable is chosen
let owner = {}; // the `id` and the `opening` of their model
let table = null;
let [filters, matching, first, lines] = [[], [], 0, []]; // `lines` show the `matching` rows from the `first`

const pageSize = () => Math.min(PAGE_ROWS, Math.ceil(PAGE_CELLS / table.states.length));
const typedRows = () => [...table.typed.keys()];
const button = (words, title, onclick) => html("button", { title, onclick }, words);

const body = html("tbody", { oninput: type, onkeydown: press, onpaste: paste, onfocusin: enter, onfocusout: leave });
const [sheet, pager, verdict] = [html("div", { class: "grid" }), html("span", { class: "row muted" }), html("p", { class: "grow", "aria-live": "polite" })];
const menders = html(
  "div",
  { class: "group" },
  button("Complete", "The empty cells, or else those that you did not type, take up the rest (Ctrl+Enter)", () => table.apply(typedRows(), "complete")),
  button("Normalise", "Divide each row by its sum", () => table.apply(typedRows(), "normalise")),
  button("Revert", "Go back to the model's numbers (Escape)", () => table.revert(typedRows())),
);
const copy = link("Copy", () => navigator.clipboard.writeText(copied(table, matching)).then(() => report(["the table was copied, with its headings"]), report));
const widen = html("button", { id: "widen", class: "link", "aria-pressed": false, onclick: toggleWidth }, "Wide");
const whereabouts = html("p", { class: "muted" });
const heading = html("div", { class: "row" }, html("h2", { class: "grow" }, "Table"), pager, widen, copy);
const footer = html("div", { class: "row wrap verdict" }, verdict, menders);
export const gridSection = html("section", { id: "table" });

function toggleWidth() {
  widen.ariaPressed = widen.ariaPressed !== "true";
}

function line(row) {
  const labels = table.labels(row);
  const given = table.parents.map(({ name }, at) => `${name} = ${labels[at]}`).join(", ");
  const input = (label) => html("input", { "aria-label": given ? `${label} given ${given}` : label, inputmode: "decimal", autocomplete: "off" });
  const [inputs, sum] = [table.states.map(input), html("td", { class: "sum" })];
  const cells = [labels.map((label) => html("th", { scope: "row", title: label }, label)), inputs.map((one) => html("td", {}, one))];
  return { row, inputs, sum, element: html("tr", {}, cells, sum) };
}

function paint() {
  if (!table) return;
  for (const { row, inputs, sum, element } of lines) {
    const typed = table.typed.get(row);
    inputs.forEach((input, column) => {
      const [text, isWhole] = [table.text(row, column), input === document.activeElement && isSelected(input)];
      if (input.value !== text) input.value = text;
      if (isWhole) input.select();
      const [top, bottom = 1] = table.rows[row][column].split("/");
      input.style.setProperty("--share", `${typed ? 0 : (100 * top) / bottom}%`);
    });
    element.classList.toggle("unsound", Boolean(typed?.fault));
    sum.textContent = typed ? (typed.fault ?? "…") : "1";
  }
  const unsound = typedRows().filter((row) => table.typed.get(row).fault);
  const words = `${counted(unsound.length, "row")} not applied: ${table.typed.get(unsound[0])?.fault}${unsound.length > 1 ? ", …" : ""}`;
  fill(verdict, unsound.length ? link(words, () => goToCell(unsound[0], 0)) : html("span", { class: "muted" }, "Type 0.25, 1/4 or 25%, or paste."));
  footer.classList.toggle("unsound", unsound.length > 0);
  for (const mender of menders.children) mender.disabled = !table.typed.size;
}

function showPage(start) {
  const size = pageSize();
  first = start - (start % size);
  lines = matching.slice(first, first + size).map(line);
  fill(body, lines.map(({ element }) => element));
  const turn = (words, label, to) => html("button", { class: "quiet", "aria-label": label, onclick: () => matching[to] === undefined || showPage(to) }, words);
  const range = `${first + 1}–${first + lines.length} of ${counted(matching.length, "row")}`;
  fill(pager, matching.length > size && [turn("‹", "Earlier rows", first - size), range, turn("›", "Later rows", first + size)]);
  paint();
}

function filter() {
  const fits = (row) => table.labels(row).every((label, at) => !filters[at].selectedIndex || filters[at].value === label);
  matching = [...table.rows.keys()].filter(fits);
  showPage(0);
}

function build() {
  const choices = ({ name, states }) => [option("", name), states.map((label) => option(label, `${name} = ${label}`))];
  filters = table.parents.map((parent) => html("select", { "aria-label": `Show rows by ${parent.name}`, title: parent.name, onchange: filter }, choices(parent)));
  const column = (content) => html("th", { scope: "col" }, content);
  const head = html("thead", {}, html("tr", {}, filters.map(column), table.states.map(column), html("th", { class: "sum" }, "Sum")));
  fill(sheet, html("table", { "aria-label": `The table of ${table.name}` }, head, body));
  fill(gridSection, heading, sheet, fill(whereabouts), footer);
  filter();
}

function showRefusal(error) {
  table = null;
  fill(gridSection, error && [html("h2", {}, "Table"), note(error.message)]);
}

function show(reply) {
  const name = state.selected;
  gridSection.inert = false;
  if (!reply) return showRefusal(null);
  const key = JSON.stringify([name, reply.parents, reply.states]);
  if (!tables.has(key)) tables.set(key, new Table(name, reply, paint));
  tables.get(key).refresh(reply.rows);
  if (table === tables.get(key)) return paint();
  table = tables.get(key);
  build();
}

const isSelected = (input) => input.selectionStart === 0 && input.selectionEnd === input.value.length;

function cellOf(input) {
  const { row, inputs } = lines[input.closest("tr").sectionRowIndex];
  return [row, inputs.indexOf(input)];
}

function goToCell(row, column) {
  if (!matching.includes(row)) build(); // without the filters
  if (!lines.some((shown) => shown.row === row)) {
    document.activeElement.blur();
    showPage(matching.indexOf(row));
  }
  lines.find((shown) => shown.row === row).inputs[column]?.focus();
}

/** Where the grid scrolls sideways, the row's labels may be out of sight. */
function enter({ target }) {
  target.select();
  fill(whereabouts, sheet.scrollWidth > sheet.clientWidth && target.ariaLabel);
}

function type({ target }) {
  table.type(...cellOf(target), target.value);
  paint();
}

function leave() {
  table?.apply(typedRows());
}

function press(event) {
  const { key, target, shiftKey } = event;
  const [[row, column], isCommand] = [cellOf(target), event.ctrlKey || event.metaKey];
  const caretMoves = !isSelected(target) && target.selectionStart !== (key === "ArrowLeft" ? 0 : target.value.length);
  if (key === "Enter" || key === "Escape") target.select();
  if (isCommand && key === "Enter") table.apply([row], "complete");
  else if (key === "Escape" || (isCommand && key === "z" && table.typed.has(row))) table.revert([row]);
  else if (isCommand && /^[zy]$/i.test(key)) (key === "z" && !shiftKey ? undo : redo)();
  else if (key === "F2") target.selectionStart = target.value.length;
  else if (!STEPS[key] || isCommand || (STEPS[key][1] && (caretMoves || shiftKey))) return;
  else {
    const [down, across] = STEPS[key];
    leave();
    target.select();
    goToCell(matching[matching.indexOf(row) + (shiftKey && key === "Enter" ? -1 : down)] ?? row, column + across);
  }
  event.preventDefault();
  event.stopPropagation();
}

function paste(event) {
  const block = blockOf(event.clipboardData.getData("text/plain"));
  if (block.flat().length < 2) return;
  event.preventDefault();
  put(block, ...cellOf(event.target));
}

function put(block, row, column) {
  try {
    for (const cell of placed(block, table, matching.slice(matching.indexOf(row)), column)) table.type(...cell);
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    return report(error, link("Paste it with rows and columns swapped", () => put(turned(block), row, column)));
  }
  paint();
  leave();
}

const hasTypedRows = (some) => [...some.values()].some(({ typed }) => typed.size);

/** Typed rows wait for their model to be opened again. An id alone changes when an example becomes a draft. */
function followModel() {
  const { opening, work: { id } } = state;
  if (opening !== owner.opening) {
    if (hasTypedRows(tables)) waiting.set(owner.id, tables);
    [tables, table] = [waiting.get(id) ?? new Map(), null];
    waiting.delete(id);
    fill(gridSection);
  }
  owner = { id, opening };
}

new Computed({
  inputs: () => ({ variable: state.selected }),
  when: () => state.view === "edit",
  compute: (inputs, signal) => inputs.variable && callModel("table", inputs, signal),
  outdate: () => (gridSection.inert = table?.name !== state.selected),
  show,
  fail: showRefusal,
  elements: [gridSection],
});
watch(["work", "opening"], followModel);
addEventListener("beforeunload", (event) => {
  const kept = [tables, ...[...waiting].flatMap(([id, theirs]) => (state.works.has(id) ? [theirs] : []))];
  if (kept.some(hasTypedRows)) event.preventDefault();
});
