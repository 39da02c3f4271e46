/** While no variable is chosen, a list of them with the likeliest state of each. */
import { byId, fill, html, muted } from "../core/dom.js";
import { percent } from "../core/numbers.js";
import { state, watch } from "../core/store.js";
import { isEstimated } from "./evidence.js";
import { goTo } from "./gestures.js";

const MOST_LISTED = 100;

function row({ name, label }) {
  const chances = Object.entries(state.readings?.marginals.get(name) ?? {});
  const [likeliest, chance] = chances.reduce((best, other) => (other[1] > best[1] ? other : best), chances[0] ?? []);
  const reading = html("span", { class: "muted" }, likeliest !== undefined && `${likeliest} · ${percent(chance, isEstimated(name))}`);
  const onclick = () => {
    goTo(name);
    byId("canvas").focus();
  };
  return html("li", {}, html("button", { title: label || name, tabindex: -1, onclick }, html("span", {}, name), reading));
}

function show() {
  const variables = state.selected === null ? (state.model?.variables ?? []) : [];
  const list = html("ul", { class: "listing" }, variables.slice(0, MOST_LISTED).map(row));
  const rest = variables.length > MOST_LISTED && muted("Search finds the rest.");
  fill(byId("variables"), variables.length && [html("h2", {}, "Variables"), list, rest]);
}

watch(["model", "selected", "readings"], show);
