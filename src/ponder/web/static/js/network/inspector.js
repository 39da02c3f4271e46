/** The chosen variable, with all its states as buttons. */
import { callModel } from "../core/api.js";
import { byId, fill, html, link, muted, note, problem } from "../core/dom.js";
import { counted, percent } from "../core/numbers.js";
import { state, update, watch } from "../core/store.js";
import { findingOn, isEstimated, replaceFinding, toggleObserved, toggleRuledOut } from "./evidence.js";
import { goTo } from "./gestures.js";

const MOST_STATES = 200;
const MOST_RELATIVES = 40;
const panel = byId("inspector");

function stateRow(name, label, chance) {
  const finding = findingOn(name);
  const ruledOut = finding?.not?.includes(label) ?? false;
  const observe = { "aria-pressed": finding?.is === label, title: chance, onclick: () => toggleObserved(name, label) };
  const ruleOut = { "aria-pressed": ruledOut, "aria-label": `Rule out ${label}`, onclick: () => toggleRuledOut(name, label) };
  const reading = html("span", {}, percent(chance, isEstimated(name)));
  const meter = html("button", { class: "meter", ...observe }, html("span", {}, label), reading);
  meter.style.setProperty("--share", `${100 * (chance ?? 0)}%`);
  const cross = html("button", { class: "quiet", title: "Rule out", ...ruleOut }, "⊘");
  return html("li", { class: ruledOut ? "ruled-out" : undefined }, meter, cross);
}

function stateList({ name, written, states }) {
  const marginal = state.readings?.marginals.get(name);
  if (!states.length) return muted(`To observe it, type a finding above, such as ${written} > 1.`);
  const many = states.length > MOST_STATES;
  const shown = many && marginal ? states.toSorted((one, other) => marginal[other] - marginal[one]) : states;
  const rows = shown.slice(0, MOST_STATES).map((label) => stateRow(name, label, marginal?.[label]));
  return [html("ul", { class: "states" }, rows), many && muted(`The likeliest of ${counted(states.length, "state")}.`)];
}

/** The finding keeps the number as it was typed, and the server says which bin holds it. */
function numberBox({ name, written }) {
  const input = html("input", { type: "number", step: "any", placeholder: "Observe a number", "aria-label": `A number for ${name}` });
  const fault = html("div", {});
  input.addEventListener("keydown", ({ key }) => {
    if (key !== "Enter" || !input.value) return;
    const text = `${written} = ${input.value}`;
    callModel("parse", { given: text }).then(
      () => replaceFinding(name, { text, about: name }),
      (error) => fill(fault, problem(error)),
    );
  });
  return html("div", {}, input, fault);
}

function relatives(heading, names) {
  const links = names.slice(0, MOST_RELATIVES).map((name) => link(name, () => goTo(name)));
  const rest = names.length > MOST_RELATIVES && muted(`and ${names.length - MOST_RELATIVES} more`);
  return names.length && html("div", {}, html("h2", {}, heading), html("div", { class: "relatives" }, links, rest));
}

function details(variable) {
  const back = link("All variables", () => update({ selected: null }));
  const children = state.model.variables.filter(({ parents }) => parents.includes(variable.name));
  return [
    html("div", {}, html("div", { class: "row spread" }, html("h3", {}, variable.name), back), muted(variable.label)),
    stateList(variable),
    variable.binned && numberBox(variable),
    relatives(variable.role === "choice" ? "Chosen knowing" : "Parents", variable.parents),
    relatives("Children", children.map(({ name }) => name)),
  ];
}

function overview({ variables, notices }) {
  const tip = (action, effect) => html("li", {}, html("b", {}, action), ` ${effect}`);
  return [
    html("div", {}, html("h3", {}, state.work.name), muted(counted(variables.length, "variable"))),
    notices.map(note),
    html(
      "ul",
      { class: "tips" },
      tip("Click a state", "to observe it."),
      tip("Right-click", "to rule it out."),
      tip("Drag and scroll", "to pan and zoom."),
    ),
  ];
}

function show() {
  const buttons = () => [...panel.querySelectorAll("button")];
  const focused = buttons().indexOf(document.activeElement);
  const variable = state.model?.byName.get(state.selected);
  fill(panel, variable ? details(variable) : state.model && overview(state.model));
  if (focused >= 0) (buttons()[focused] ?? byId("canvas")).focus();
}

watch(["model", "selected", "readings", "work"], show);
