/**
 * The pond being drawn: `rings` (each `{hole, points}`, added or cut away in order), the known places of `gold`
 * and `blue`, and the square `frame` on show, as `[west, south, east, north]`.
 */
import { clamp } from "../core/numbers.js";
import { recall, remember } from "../core/storage.js";

export const SIDE = 1000; // of the overlay, whose y points down
const MOST_UNDOS = 100;
const T_ROCK = [[4, 1], [6, 1], [6, 7], [9, 7], [9, 9], [1, 9], [1, 7], [4, 7]];

export const scene = recall("pond") ?? { rings: [{ hole: false, points: T_ROCK }], gold: null, blue: null, frame: [0, 0, 10, 10] };
const history = [];

const span = () => scene.frame[2] - scene.frame[0];

/** A round distance, between a fiftieth and a twentieth of the frame. */
export function latticeStep() {
  const power = 10 ** Math.floor(Math.log10(span() / 20));
  return power * [5, 2, 1].find((factor) => factor * power <= (span() / 20) * 1.000001);
}

export function toOverlay([x, y]) {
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

export const tidy = (value) => Number(value.toPrecision(14));

export function settle(point, snap) {
  return point.map((value, axis) => rounded(clamp(value, scene.frame[axis], scene.frame[axis + 2]), snap));
}

/** Call before a change that Undo should take back as one. */
export function checkpoint() {
  history.push(JSON.stringify(scene));
  history.splice(0, history.length - MOST_UNDOS);
}

export function undo() {
  const now = JSON.stringify(scene);
  while (history.at(-1) === now) history.pop();
  if (history.length) Object.assign(scene, JSON.parse(history.pop()));
}

export const keep = () => remember("pond", scene);
