/** The server's drawing of the open model, kept up to date in place. */
import { byId, debounced, fill, muted, problem } from "../core/dom.js";
import { percent } from "../core/numbers.js";
import { state, watch } from "../core/store.js";
import { findings, followsQuestion } from "./evidence.js";
import { Viewport } from "./viewport.js";

const SMALL = 40; // shapes; the bars of a larger drawing are not animated
const LARGE = 150; // a larger one hides what is off the screen
const [FAR, DISTANT] = [0.3, 0.17]; // scales below which states, and then names, are too small to read
const [SLACK, SURROUND] = [400, 40];

const sheet = byId("sheet");
let [nodes, links, framedFor, drawnFor] = [[], [], null, null];
let painted = null; // the readings on show

/** For each variable, `{element, box, node}`: its card or cell, and the number of the node that holds it. */
export const shapes = new Map();

const cullSoon = debounced(cull, 40);
export const viewport = new Viewport(cullSoon);

function cull() {
  sheet.classList.toggle("far", viewport.scale < FAR);
  sheet.classList.toggle("distant", viewport.scale < DISTANT);
  if (shapes.size <= LARGE) return;
  for (const { element, box } of shapes.values()) element.classList.toggle("away", !viewport.shows(box, SLACK));
}

const numberIn = (element, attribute) => Number(element.getAttribute(attribute));

function shapeOf(element, node) {
  const offset = (group) => group.getAttribute("transform").match(/[-\d.]+/g).map(Number);
  const [x, y] = offset(element);
  const [left, top] = element === nodes[node] ? [0, 0] : offset(nodes[node]);
  const frame = element.querySelector(".frame");
  const box = { x: left + x, y: top + y, width: numberIn(frame, "width"), height: numberIn(frame, "height") };
  const rows = [...element.querySelectorAll(".state")].map((row) => {
    const [track, bar, , value] = row.children;
    return { row, bar, value, room: numberIn(track, "width") };
  });
  return { element, box, node, rows };
}

function draw() {
  const { drawing = "", undrawn = "" } = state.model ?? {};
  sheet.innerHTML = drawing;
  Object.assign(byId("undrawn"), { hidden: !undrawn, textContent: undrawn });
  nodes = [...sheet.querySelectorAll(".node")];
  links = [...sheet.querySelectorAll(".links path")].map((path) => ({ path, ends: path.dataset.ends.split(" ").map(Number) }));
  shapes.clear();
  nodes.forEach((node, number) => {
    const named = node.matches("[data-name]") ? [node] : node.querySelectorAll(".cell");
    for (const element of named) shapes.set(element.dataset.name, shapeOf(element, number));
  });
  sheet.classList.toggle("small", shapes.size <= SMALL);
  const picture = sheet.firstChild;
  if (!picture) return;
  viewport.hold({ width: numberIn(picture, "width"), height: numberIn(picture, "height") }, drawnFor === state.opening);
  drawnFor = state.opening;
  cull();
}

function paintFace(element, { caption = "", outline = "", shade = 0 } = {}) {
  const bar = element.querySelector(".bar");
  if (bar.tagName === "path") bar.setAttribute("d", outline);
  else bar.setAttribute("fill-opacity", shade);
  element.querySelector(".caption").textContent = caption;
}

/** After an edit the bars wait, marked as out of date, and then move to their new lengths. */
function paintReadings() {
  if (state.readings || state.conflict || !state.model) painted = state.readings;
  for (const [name, { element, rows }] of shapes) {
    if (!rows.length) paintFace(element, painted?.faces.get(name));
    const [marginal, { states }] = [painted?.marginals.get(name), state.model.byName.get(name)];
    rows.forEach((row, index) => {
      const chance = marginal?.[states[index]];
      const words = percent(chance, painted?.estimated.includes(name));
      if (words === row.words) return;
      row.words = row.value.textContent = words;
      row.bar.setAttribute("width", row.room * (chance ?? 0));
    });
  }
}

function flag(className, names) {
  const flagged = new Set(names);
  for (const [name, { element }] of shapes) element.classList.toggle(className, flagged.has(name));
}

function paintEvidence() {
  const evidence = followsQuestion() ? [] : findings();
  flag("observed", [...evidence.map(({ name }) => name), ...(state.readings?.observed ?? [])]);
  flag("conflict", state.conflict?.variables ?? []);
  for (const row of sheet.querySelectorAll(".picked, .ruled-out")) row.classList.remove("picked", "ruled-out");
  for (const { name, is, not = [] } of evidence) {
    const rowOf = (label) => shapes.get(name)?.rows[state.model.byName.get(name).states.indexOf(label)];
    rowOf(is)?.row.classList.add("picked");
    for (const label of not) rowOf(label)?.row.classList.add("ruled-out");
  }
}

function paintSelection() {
  flag("selected", [state.selected]);
  const node = shapes.get(state.selected)?.node;
  for (const { path, ends } of links) path.classList.toggle("related", ends.includes(node));
}

function paintIgnored() {
  flag("ignored", state.view === "question" ? state.ignored : []);
  const faded = (node) => nodes[node].classList.contains("ignored");
  for (const { path, ends } of links) path.classList.toggle("ignored", ends.some(faded));
}

/** In a drawing too large to read, a new question brings the variables that bear on it into view. */
function frameRelevant() {
  const kept = [...shapes.values()].filter(({ element }) => !element.matches(".ignored")).map(({ box }) => box);
  if (!kept.length || kept.length === shapes.size || framedFor === state.work.question || viewport.fitsReadably) return;
  framedFor = state.work.question;
  const span = (start, length) => [Math.min(...kept.map((box) => box[start])), Math.max(...kept.map((box) => box[start] + box[length]))];
  const [[x, right], [y, bottom]] = [span("x", "width"), span("y", "height")];
  viewport.frame({ x: x - SURROUND, y: y - SURROUND, width: right - x + 2 * SURROUND, height: bottom - y + 2 * SURROUND });
}

/** The drawing says whatever the panel beside it does not. */
function showRemarks() {
  const { conflict, readings, fault, model } = state;
  const outdated = fault && model && muted("This drawing is of an earlier text.");
  const remarks = [conflict && state.view !== "model" && problem(conflict), readings?.notes.map(muted)];
  fill(byId("drawing-remarks"), state.view !== "network" && remarks, outdated);
}

watch(["model"], draw);
watch(["model", "fault", "readings", "conflict", "view"], showRemarks);
watch(["model", "readings", "conflict"], paintReadings);
watch(["model", "readings", "work", "conflict", "premise", "view"], paintEvidence);
watch(["model", "selected"], paintSelection);
watch(["model", "ignored", "view"], paintIgnored);
watch(["ignored"], frameRelevant);
