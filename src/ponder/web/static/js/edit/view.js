/** The Edit view: the chosen variable's name, states, parents and table, or else a form for a new variable. */
import { byId, fill, html, link, option } from "../core/dom.js";
import { isRead, state, update, watch } from "../core/store.js";
import { goTo } from "../network/gestures.js";
import { edit } from "./changes.js";
import { holdingStill, pointOf } from "./dragging.js";
import { field, textBox } from "./fields.js";
import { gridSection } from "./grid.js";
import { chooseCases } from "./learning.js";

const tip = (action, effect) => html("li", {}, html("b", {}, action), ` ${effect}`);
const [newName, newStates] = [textBox("New variable's name", { required: true }), textBox("New variable's states", { required: true, value: "yes, no" })];
const variableSection = html("section", {});
const newSection = html(
  "section",
  {},
  html("h3", {}, "New variable"),
  html("form", { onsubmit: add }, field("Name", newName), field("States", newStates, html("button", { class: "primary" }, "Add"))),
  html(
    "ul",
    { class: "tips" },
    tip("Click a card's name", "to edit its table, states and parents."),
    tip("Drag a card", "to move it, or the dot below it to link it to another."),
    tip("Double-click the background", "to put a new variable there."),
  ),
);
let newPosition; // where the user asked for the new card
let shown; // what the variable's section was made from

async function add(event) {
  event.preventDefault();
  const states = newStates.value.split(newStates.value.includes(";") ? ";" : ",").map((label) => label.trim()).filter(Boolean);
  const variable = newName.value.trim();
  const around = newPosition && holdingStill; // an automatic layout is made afresh
  if (!(await edit("with_variable", { variable, states, position: newPosition }, { selected: variable, around }))) return;
  [newName.value, newPosition] = ["", undefined];
  goTo(variable);
  byId("canvas").focus();
}

function offerVariable(position) {
  newPosition = position;
  update({ view: "edit", selected: null });
  newName.focus();
}

/** A box whose text is a name. `rename` is given the new one, and if it fails the old one returns. */
function nameBox(label, name, rename) {
  const box = textBox(label, { value: name, size: Math.max(name.length, 3) });
  box.addEventListener("change", async () => {
    const wanted = box.value.trim();
    if (!wanted || wanted === name || !(await rename(wanted))) box.value = name;
  });
  return box;
}

function parentsField({ name, parents, role }) {
  const cut = (parent) => html("button", { "aria-label": `Remove the link from ${parent}`, onclick: () => edit("without_link", { parent, child: name }) }, "×");
  const chip = (parent) => html("li", {}, html("button", { onclick: () => goTo(parent) }, parent), cut(parent));
  const others = state.model.variables.map((other) => other.name).filter((other) => other !== name && !parents.includes(other));
  const choice = html("select", { "aria-label": "New parent" }, option("", "New parent…"), others.toSorted(Intl.Collator().compare).map((other) => option(other)));
  const join = html("button", { onclick: () => (choice.value ? edit("with_link", { parent: choice.value, child: name }) : choice.focus()) }, "Link");
  return field(role === "choice" ? "Knowing" : "Parents", html("ul", { class: "chips" }, parents.map(chip)), others.length && html("span", { class: "row" }, choice, join));
}

function statesField({ name, states }) {
  const stateBox = (label) => nameBox(`Name of the state ${label}`, label, (to) => edit("renamed", { variable: name, states: { [label]: to } }));
  const cut = (label) => html("button", { class: "quiet", "aria-label": `Remove the state ${label}`, onclick: () => edit("without_state", { variable: name, state: label }) }, "×");
  const more = textBox("New state", { placeholder: "New state", size: 9 });
  more.addEventListener("change", () => more.value.trim() && edit("with_state", { variable: name, state: more.value.trim() }));
  return field("States", states.map((label) => html("span", { class: "state-name" }, stateBox(label), states.length > 2 && cut(label))), more);
}

function details(variable) {
  const { name, states } = variable;
  const renameTo = (to) => edit("renamed", { variable: name, name: to }, { selected: to });
  const remove = html("button", { onclick: () => edit("without_variable", { variable: name }, { selected: null }) }, "Remove");
  return [field("Name", nameBox("Name", name, renameTo), remove), states.length && statesField(variable), parentsField(variable)];
}

function show() {
  if (state.model && !isRead()) return;
  const variable = state.view === "edit" && state.model?.byName.get(state.selected);
  const wanted = JSON.stringify([variable, state.model?.variables.map(({ name }) => name)]);
  newSection.hidden = Boolean(variable) || !state.model;
  if (wanted === shown) return;
  shown = wanted;
  const controls = () => [...variableSection.querySelectorAll("input, button, select")];
  const [focused, { ariaLabel }] = [controls().indexOf(document.activeElement), document.activeElement];
  fill(variableSection, variable && details(variable));
  if (focused >= 0) (controls().find((one) => ariaLabel && one.ariaLabel === ariaLabel) ?? controls()[focused] ?? byId("canvas")).focus();
}

/** A double click on a card's name edits it. On the background of the Edit view, it makes a variable there. */
function doubleClick(event) {
  if (event.target.closest(".state, .cell")) return;
  if (event.target.closest("[data-name]")) update({ view: "edit" });
  else if (state.view === "edit") offerVariable(pointOf(event).map(Math.round));
}

const toolbar = html(
  "div",
  { class: "row toolbar" },
  html("button", { onclick: () => offerVariable() }, "New variable"),
  html("button", { onclick: chooseCases }, "Learn from data…"),
  html("span", { class: "grow" }),
  link("Download…", () => update({ view: "model" })),
);
fill(byId("panel-edit"), toolbar, newSection, variableSection, gridSection);
byId("canvas").addEventListener("dblclick", doubleClick);
watch(["model", "readEdition", "selected", "view"], show);
