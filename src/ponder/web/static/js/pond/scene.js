/**
 * The open model as a pond: `rings` (each `{hole, points}`, added or cut away in order), the square `frame` on show, as
 * `[west, south, east, north]`, the directions `premise` and `conclusion`, the known places of `gold` and `blue`, and
 * the `template` of its text. It has no `rings` if its rock cannot be redrawn.
 */
import { clamp } from "../core/numbers.js";
import { isRead, state } from "../core/store.js";
import { replaceText } from "../core/workspace.js";
import { roughly } from "./coordinates.js";
import { directions, pondText } from "./text.js";

export const SIDE = 1000; // of the overlay, whose y points down

export let scene = null; // a copy to change and then commit
let original = null;

/** Take up the scene that the text was written from, or else what the server reads in it. Says whether that is a new one. */
export function adoptScene() {
  const found = state.work.pond ?? (isRead() && !state.fault ? state.model.pond : null);
  if (found === original) return false;
  original = found;
  scene = found && structuredClone({ template: state.model?.pond_template, ...found });
  return true;
}

export function commitScene(gesture) {
  Object.assign(scene, directions(scene));
  if (JSON.stringify(scene) === JSON.stringify({ template: scene.template, ...original })) return;
  original = structuredClone(scene);
  replaceText(pondText(scene), { gesture, pond: original });
}

const span = () => scene.frame[2] - scene.frame[0];

/** A round distance, between a fiftieth and a twentieth of the frame. */
export function latticeStep() {
  const power = 10 ** Math.floor(Math.log10(span() / 20));
  return power * [5, 2, 1].find((factor) => factor * power <= (span() / 20) * 1.000001);
}

export function toOverlay(point) {
  const [x, y] = point.map(roughly);
  return [((x - scene.frame[0]) * SIDE) / span(), ((scene.frame[3] - y) * SIDE) / span()];
}

export function fromOverlay([x, y]) {
  return [scene.frame[0] + (x * span()) / SIDE, scene.frame[3] - (y * span()) / SIDE];
}

/** The nearest decimal on the lattice, or on one fifty times finer. Decimals are what make answers exact. */
export function rounded(value, snap) {
  const step = latticeStep() / (snap ? 1 : 50);
  return tidy(Math.round(value / step) * step);
}

const tidy = (value) => Number(value.toPrecision(14));

export function settle(point, snap) {
  return point.map((value, axis) => rounded(clamp(value, scene.frame[axis], scene.frame[axis + 2]), snap));
}
