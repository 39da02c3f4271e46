/** The variables that the last change of evidence moved most, which in a large network may be far off the screen. */
import { byId, fill, html } from "../core/dom.js";
import { percent } from "../core/numbers.js";
import { state, watch } from "../core/store.js";
import { goTo } from "./gestures.js";

const MOST_MOVERS = 5;
const LEAST_SHIFT = 0.001;
let [model, before] = [null, null];

/** The state that gained most; of a proposition, always the true one. */
function moveOf({ name, states, true_state: truth }, now) {
  const [from, to] = [before.marginals.get(name), now.marginals.get(name)];
  if (!from || !to) return [];
  const gain = (label) => to[label] - from[label];
  const label = truth ?? states.reduce((best, other) => (gain(other) > gain(best) ? other : best));
  return { name, label, from: from[label], to: to[label], shift: Math.abs(gain(label)) };
}

function row({ name, label, from, to }) {
  const what = html("span", {}, name, html("span", { class: "muted" }, ` ${label}`));
  const change = html("span", { class: to > from ? "up" : "down" }, `${percent(from)} → ${percent(to)}`);
  return html("li", {}, html("button", { title: `${name} = ${label}`, onclick: () => goTo(name) }, what, change));
}

function show() {
  const now = state.readings;
  if (state.model !== model) [model, before] = [state.model, null];
  const observed = new Set([...(now?.observed ?? []), ...(before?.observed ?? [])]);
  const free = now && before ? model.variables.filter(({ name }) => !observed.has(name)) : [];
  const moves = free.flatMap((variable) => moveOf(variable, now)).filter(({ shift }) => shift >= LEAST_SHIFT);
  const rows = moves.sort((one, other) => other.shift - one.shift).slice(0, MOST_MOVERS).map(row);
  fill(byId("movers"), rows.length && [html("h2", {}, "Moved most"), html("ul", { class: "listing" }, rows)]);
  before = now ?? before;
}

watch(["model", "readings"], show);
