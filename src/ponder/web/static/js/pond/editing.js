/** Drawing and dragging, by pointer and by keyboard. */
import { byId } from "../core/dom.js";
import { drawOverlay, focusGrip, gripOf, overlay, pictured } from "./overlay.js";
import { SIDE, checkpoint, fromOverlay, latticeStep, rounded, scene, settle, tidy, toOverlay, undo } from "./scene.js";

const CLOSING_DISTANCE = 18;
const STEPS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
const DRAWING = "Click each corner, then the first again. Keys: arrows, Space for a corner, Enter to finish.";
const HINTS = {
  move: "Drag a corner, a rock or a beetle. Drag the dot on an edge to add a corner; right-click to remove.",
  rock: DRAWING,
  hole: DRAWING,
  gold: "Click where the gold beetle is.",
  blue: "Click where the blue beetle is.",
};

const tools = [...byId("pond-tools").children];
let [tool, sketch, cursor, drag] = ["move", [], null, null];
let onChange;

const snapping = () => byId("pond-snap").checked;
const placeOf = ({ beetle, ring, corner = 0 }) => (beetle ? scene[beetle] : scene.rings[ring].points[corner]);

export const redraw = () => drawOverlay(sketch, cursor);

function changed() {
  redraw();
  onChange(drag !== null);
}

function use(name) {
  [tool, sketch, cursor] = [name, [], null];
  overlay.dataset.tool = name;
  byId("pond-hint").textContent = HINTS[name];
  for (const button of tools) button.ariaPressed = String(button.dataset.tool === name);
  redraw();
}

function pointed({ clientX, clientY }) {
  const { left, top, width } = overlay.getBoundingClientRect();
  return fromOverlay([clientX - left, clientY - top].map((pixels) => (pixels * SIDE) / width));
}

/** Put a beetle or a corner at a point; a whole ring goes by its first corner, and stays in the frame. */
function move(grip, wanted, snap) {
  const [from, to] = [placeOf(grip), settle(wanted, snap)];
  if (grip.beetle) scene[grip.beetle] = to;
  else if (grip.corner !== undefined) scene.rings[grip.ring].points[grip.corner] = to;
  else shift(scene.rings[grip.ring], wanted.map((value, axis) => rounded(value - from[axis], snap)));
  if (String(placeOf(grip)) !== String(from)) changed();
}

function shift(ring, offset) {
  offset.forEach((distance, axis) => {
    const inside = (point) => point[axis] + distance >= scene.frame[axis] && point[axis] + distance <= scene.frame[axis + 2];
    if (ring.points.every(inside)) ring.points = ring.points.map((point) => point.with(axis, tidy(point[axis] + distance)));
  });
}

function remove({ beetle, ring, corner }) {
  checkpoint();
  if (beetle) scene[beetle] = null;
  else if (corner !== undefined && scene.rings[ring].points.length > 3) scene.rings[ring].points.splice(corner, 1);
  else scene.rings.splice(ring, 1);
  changed();
  overlay.focus();
}

/** A new corner halfway along the edge that leaves this one. */
function split({ ring, corner }) {
  const { points } = scene.rings[ring];
  const next = points[(corner + 1) % points.length];
  points.splice(corner + 1, 0, next.map((value, axis) => tidy((value + points[corner][axis]) / 2)));
  changed();
  return { ring, corner: corner + 1 };
}

function finish() {
  if (sketch.length < 3) return;
  checkpoint();
  scene.rings.push({ hole: tool === "hole", points: sketch });
  use("move");
  changed();
}

/** What a click or Space does with any tool but Move. A beetle just placed is the grip that it returns. */
function place(point) {
  const near = (other) => other && Math.hypot(...toOverlay(other).map((value, axis) => value - toOverlay(point)[axis])) < CLOSING_DISTANCE;
  if (tool === "gold" || tool === "blue") {
    const beetle = tool;
    checkpoint();
    scene[beetle] = point;
    use("move");
    changed();
    return { beetle };
  }
  if (near(sketch[0]) || near(sketch.at(-1))) finish();
  else sketch.push(point);
  redraw();
  return null;
}

function press(event) {
  if (event.button) return;
  event.preventDefault();
  const point = pointed(event);
  if (tool === "move" && !event.target.matches(".handle") && pictured(event)) use(pictured(event));
  let grip = tool === "move" ? gripOf(event.target) : place(settle(point, snapping()));
  if (!grip) return overlay.focus();
  checkpoint();
  if (event.target.matches(".midpoint")) grip = split(grip);
  drag = { grip, offset: placeOf(grip).map((value, axis) => value - point[axis]) };
  overlay.setPointerCapture(event.pointerId);
}

function follow(event) {
  if (drag) return move(drag.grip, pointed(event).map((value, axis) => value + drag.offset[axis]), snapping() !== event.altKey);
  if (tool === "move") return;
  cursor = settle(pointed(event), snapping());
  redraw();
}

function release() {
  if (!drag) return;
  const { grip } = drag;
  drag = null;
  changed();
  focusGrip(grip);
}

function stepped(point, { key, shiftKey }) {
  return point.map((value, axis) => value + (STEPS[key][axis] * latticeStep()) / (shiftKey ? 5 : 1));
}

function keyOnHandle(event, grip) {
  if (event.key === "Delete" || event.key === "Backspace") return remove(grip) ?? true;
  if (!STEPS[event.key] && (event.key !== "Enter" || grip.beetle)) return false;
  checkpoint();
  if (STEPS[event.key]) move(grip, stepped(placeOf(grip), event), false);
  focusGrip(STEPS[event.key] ? grip : split(grip));
  return true;
}

function keyWithTool(event) {
  cursor ??= settle(fromOverlay([SIDE / 2, SIDE / 2]), true);
  if (STEPS[event.key]) cursor = settle(stepped(cursor, event), false);
  else if (event.key === "Escape") use("move");
  else if (event.key === "Enter" && sketch.length) finish();
  else if (event.key === " " || event.key === "Enter") place(cursor);
  else return false;
  redraw();
  return true;
}

function takeBack() {
  if (sketch.length) sketch.pop();
  else undo();
  changed();
  overlay.focus();
}

function key(event) {
  const grip = gripOf(event.target);
  const undoing = (event.ctrlKey || event.metaKey) && event.key === "z";
  if (undoing) takeBack();
  else if (tool === "move" ? grip && keyOnHandle(event, grip) : keyWithTool(event)) event.preventDefault();
}

function clear() {
  checkpoint();
  Object.assign(scene, { rings: [], gold: null, blue: null });
  use("rock");
  changed();
  overlay.focus();
}

/** `react(dragging)` is called after every change to the scene. */
export function startEditing(react) {
  onChange = react;
  const events = { pointerdown: press, pointermove: follow, pointerup: release, pointercancel: release, keydown: key };
  for (const [name, listener] of Object.entries(events)) overlay.addEventListener(name, listener);
  overlay.addEventListener("contextmenu", (event) => {
    if (!event.target.matches(".handle, .outline")) return;
    event.preventDefault();
    remove(gripOf(event.target));
  });
  for (const button of tools) {
    button.addEventListener("click", () => {
      use(button.dataset.tool);
      overlay.focus();
    });
  }
  byId("pond-undo").addEventListener("click", takeBack);
  byId("pond-clear").addEventListener("click", clear);
  use("move");
}
