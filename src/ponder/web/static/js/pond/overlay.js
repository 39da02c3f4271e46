/** The handles that lie over the server's picture. They follow the pointer at once; the picture catches up. */
import { byId, fill, svg } from "../core/dom.js";
import { roughly } from "./coordinates.js";
import { SIDE, latticeStep, scene, toOverlay } from "./scene.js";

const MOST_HANDLES = 300;
const SHORTEST_SPLIT = 60;
const BEETLES = { "#e8a80c": "gold", "#2563c9": "blue" };

export const overlay = byId("pond-overlay");

const pathOf = (points) => `M${points.map((point) => toOverlay(point).join(" ")).join("L")}`;

function dot(point, r, attributes) {
  const [cx, cy] = toOverlay(point);
  return svg("circle", { cx, cy, r, ...attributes });
}

function lattice() {
  const [west, south, east] = scene.frame;
  const step = 2 * latticeStep();
  const lines = Array.from({ length: Math.round((east - west) / step) }, (_, index) => {
    const [x, y] = toOverlay([west, south].map((start) => (Math.floor(start / step) + index + 1) * step));
    return (x < SIDE ? `M${x} 0V${SIDE}` : "") + (y > 0 ? `M0 ${y}H${SIDE}` : "");
  });
  return svg("path", { class: "lattice", d: lines.join("") });
}

const handle = (point, r, name, label, data) =>
  dot(point, r, { class: `handle ${name}`, tabindex: 0, role: "button", "aria-label": `${label} at ${point.join(", ")}`, ...data });

function ringHandles({ points }, ring) {
  return points.map((point, corner) => {
    const next = points[(corner + 1) % points.length];
    const [one, other] = [point, next].map(toOverlay);
    const long = Math.hypot(one[0] - other[0], one[1] - other[1]) > SHORTEST_SPLIT;
    const data = { "data-ring": ring, "data-corner": corner };
    const middle = point.map((value, axis) => (roughly(value) + roughly(next[axis])) / 2);
    return [long && dot(middle, 7, { class: "midpoint", ...data }), handle(point, 11, "corner", "Corner", data)];
  });
}

/** `sketch` holds the corners of a ring being drawn, and `cursor` is where the next would go. */
export function drawOverlay(sketch, cursor) {
  if (!scene?.rings) return fill(overlay);
  const outline = ({ points }, ring) => svg("path", { class: "outline", d: `${pathOf(points)}Z`, "data-ring": ring });
  const few = scene.rings.reduce((count, { points }) => count + points.length, 0) <= MOST_HANDLES;
  const beetle = (name) => scene[name] && handle(scene[name], 34, name, `The ${name} beetle`, { "data-beetle": name });
  fill(
    overlay,
    lattice(),
    scene.rings.map(outline),
    few && scene.rings.map(ringHandles),
    ["gold", "blue"].map(beetle),
    sketch.length && svg("path", { class: "sketch", d: pathOf(cursor ? [...sketch, cursor] : sketch) }),
    [...sketch, cursor].map((point) => point && dot(point, 9, { class: "cursor" })),
  );
}

/** What a handle stands for: `{beetle}`, `{ring, corner}`, or `{ring}` for a whole ring. */
export function gripOf({ dataset: { beetle, ring, corner } }) {
  if (beetle) return { beetle };
  return ring === undefined ? null : { ring: Number(ring), corner: corner && Number(corner) };
}

/** The beetle that the picture shows at the pointer, as an example of where it might be. */
export function pictured({ clientX, clientY }) {
  const body = document.elementsFromPoint(clientX, clientY).map((element) => element.closest("#pond-picture g")?.querySelector("ellipse")).find(Boolean);
  return BEETLES[body?.getAttribute("fill")];
}

export function focusGrip({ beetle, ring, corner }) {
  const selector = beetle ? `[data-beetle=${beetle}]` : `.handle[data-ring="${ring}"][data-corner="${corner}"]`;
  (overlay.querySelector(selector) ?? overlay).focus();
}
