/** Keeps `state.model` and `state.fault` in step with the open work. While the text has an error, the last good model stays. */
import { describe, isInterruption } from "../core/api.js";
import { Computed } from "../core/computed.js";
import { state, update } from "../core/store.js";

const GESTURE_PAUSE = 300;

function settle(changes, suitedView) {
  const chosen = state.viewSuitsModel && suitedView && { view: suitedView, viewSuitsModel: false };
  update({ ...changes, ...chosen, readEdition: state.work.edition, readings: null, conflict: null });
}

function show(description) {
  const byName = new Map(description.variables.map((variable) => [variable.name, variable]));
  const selected = byName.has(state.selected) ? state.selected : null;
  const view = description.pond ? "pond" : state.view === "pond" ? "network" : state.view;
  settle({ model: { ...description, byName }, fault: null, selected }, view);
}

export const reader = new Computed({
  waitsForModel: false,
  pause: () => (state.gesture ? GESTURE_PAUSE : 0),
  outdate: () => update({ readEdition: null }),
  compute: (_, signal) => describe(state.work, signal),
  show,
  fail: (fault) => settle({ fault }, isInterruption(fault) ? null : state.work.pond ? "pond" : "model"),
});
