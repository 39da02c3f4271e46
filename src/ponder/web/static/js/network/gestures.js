/** Clicks, keys and search on the drawing. */
import { complete } from "../core/completion.js";
import { byId } from "../core/dom.js";
import { Editor } from "../core/editor.js";
import { matching, offerOf } from "../core/names.js";
import { state, update } from "../core/store.js";
import { shapes, viewport } from "./drawing.js";
import { cycle, retract, toggleDenied, toggleObserved, toggleRuledOut } from "./evidence.js";

const ZOOM_STEP = 1.4;
const HEADINGS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const canvas = byId("canvas");

export function goTo(name) {
  update({ selected: name });
  if (shapes.has(name)) viewport.reveal(shapes.get(name).box);
}

function pick(name, index, ruleOut) {
  const label = state.model.byName.get(name).states[index];
  if (label !== undefined) (ruleOut ? toggleRuledOut : toggleObserved)(name, label);
}

function click(event, ruleOut) {
  const shape = event.target.closest("[data-name]");
  const row = event.target.closest(".state");
  const name = shape?.dataset.name ?? null;
  if (shape && byId("sheet").matches(".far")) goTo(name); // a state too small to read is not chosen
  else if (row) pick(name, Number(row.dataset.state), ruleOut);
  else if (shape?.matches(".cell")) (ruleOut ? toggleDenied : cycle)(name);
  else update({ selected: name });
}

/** The nearest variable that way, counting a step to the side double. */
function neighbour([across, down]) {
  const centre = ({ x, y, width, height }) => [x + width / 2, y + Math.min(height, 44) / 2];
  if (!shapes.has(state.selected)) return shapes.keys().next().value;
  const [fromX, fromY] = centre(shapes.get(state.selected).box);
  let [nearest, least] = [state.selected, Infinity];
  for (const [name, { box }] of shapes) {
    const [x, y] = centre(box);
    const ahead = (x - fromX) * across + (y - fromY) * down;
    const distance = ahead + 2 * Math.abs((x - fromX) * down + (y - fromY) * across);
    if (ahead > 20 && distance < least) [nearest, least] = [name, distance];
  }
  return nearest;
}

function press(event) {
  const { key, code, shiftKey } = event;
  const digit = code.match(/^(?:Digit|Numpad)([1-9])$/)?.[1];
  if (event.ctrlKey || event.metaKey || event.altKey || !shapes.size) return;
  if (HEADINGS[key]) goTo(neighbour(HEADINGS[key]));
  else if (key === "+" || key === "=") viewport.zoom(ZOOM_STEP);
  else if (key === "-") viewport.zoom(1 / ZOOM_STEP);
  else if (key === "0") viewport.fit();
  else if (key === "Escape") update({ selected: null });
  else if (state.selected === null || key === "/") return;
  else if (digit) pick(state.selected, digit - 1, shiftKey);
  else if (key === "Delete" || key === "Backspace") retract(state.selected);
  else if (key === "Enter") byId("inspector").querySelector(".meter")?.focus();
  else return;
  event.preventDefault();
}

export const search = new Editor(byId("search-box"), { label: "Find a variable", placeholder: "Find a variable  /" });

function found(typed, forced) {
  const wordsOf = ({ name, label }) => (label ? `${name} ${label}` : name);
  const variables = typed.trim() || forced ? (state.model?.variables ?? []) : [];
  return { start: 0, offers: matching(variables, typed.trim(), wordsOf).map((v) => ({ ...offerOf(v), text: v.name })) };
}

complete(search, found, ({ name }) => {
  search.value = "";
  goTo(name);
  canvas.focus();
});
search.onSubmit(() => search.mark({ line: 1, column: 0 }));

canvas.addEventListener("click", (event) => viewport.dragged || click(event, event.shiftKey));
canvas.addEventListener("contextmenu", (event) => {
  if (!event.target.closest(".state, .cell")) return;
  event.preventDefault();
  click(event, true);
});
canvas.addEventListener("keydown", press);
byId("zoom-in").addEventListener("click", () => viewport.zoom(ZOOM_STEP));
byId("zoom-out").addEventListener("click", () => viewport.zoom(1 / ZOOM_STEP));
byId("zoom-fit").addEventListener("click", () => viewport.fit());
