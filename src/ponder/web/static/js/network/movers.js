/** The variables that the last change of evidence moved most, which in a large network may be far off the screen. */
import { byId, fill, html, muted } from "../core/dom.js";
import { percent } from "../core/numbers.js";
import { state, watch } from "../core/store.js";
import { given } from "./evidence.js";
import { goTo } from "./gestures.js";

const MOST_MOVERS = 5;
const LEAST_SHIFT = 0.001;
let [edition, before, now] = [null, null, null]; // the readings under the last two sets of findings

const isSame = (one, other) => JSON.stringify(one) === JSON.stringify(other);

/** The state that gained most; of a proposition, always the true one. */
function moveOf({ name, states, true_state: truth }) {
  const [from, to] = [before.marginals.get(name), now.marginals.get(name)];
  if (!from || !to) return [];
  const gain = (label) => to[label] - from[label];
  const label = truth ?? states.reduce((best, other) => (gain(other) > gain(best) ? other : best));
  return { name, label, from: from[label], to: to[label], shift: Math.abs(gain(label)) };
}

function row({ name, label, from, to }) {
  const what = html("span", {}, name, html("span", { class: "muted" }, ` ${label}`));
  const shown = (chance, { estimated }) => percent(chance, estimated.includes(name));
  const change = html("span", { class: to > from ? "up" : "down" }, shown(from, before), " → ", shown(to, now));
  return html("li", {}, html("button", { title: `${name} = ${label}`, onclick: () => goTo(name) }, what, change));
}

function cause() {
  const only = (verb, one, other) => one.given.filter((text) => !other.given.includes(text)).map((text) => `${verb} ${text}`);
  const changes = [...only("adding", now, before), ...only("removing", before, now)];
  return muted(changes.length > 2 ? `By ${changes.length} changes to the evidence` : `By ${changes.join(" and ")}`);
}

/** The bars beside an answer have its premise too, and are no step in the evidence. */
function show() {
  const { readings } = state;
  if (state.work.edition !== edition) [edition, before, now] = [state.work.edition, null, null];
  const isOfEvidence = readings && isSame(readings.given, given());
  if (isOfEvidence) [before, now] = [isSame(readings.given, now?.given) ? before : now, readings];
  const observed = new Set([...(now?.observed ?? []), ...(before?.observed ?? [])]);
  const free = isOfEvidence && before ? state.model.variables.filter(({ name }) => !observed.has(name)) : [];
  const moves = free.flatMap(moveOf).filter(({ shift }) => shift >= LEAST_SHIFT);
  const rows = moves.sort((one, other) => other.shift - one.shift).slice(0, MOST_MOVERS).map(row);
  fill(byId("movers"), rows.length && [html("div", {}, html("h2", {}, "Moved most"), cause()), html("ul", { class: "listing" }, rows)]);
}

watch(["readings"], show);
