/** Drawing and dragging, by pointer and by keyboard. */
import { byId } from "../core/dom.js";
import { undo } from "../core/workspace.js";
import { exactSum, roughly } from "./coordinates.js";
import { drawOverlay, focusGrip, gripOf, overlay, pictured } from "./overlay.js";
import { SIDE, fromOverlay, latticeStep, rounded, scene, settle, toOverlay } from "./scene.js";

const CLOSING_DISTANCE = 18;
const STEPS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
const DRAWING = "Click each corner, then the first again. Keys: arrows, Space for a corner, Enter to finish.";
const FIXED = "This rock cannot be redrawn here. Edit it as a model.";
const HINTS = {
  move: "Drag a corner, a rock or a beetle. Drag the dot on an edge to add a corner; right-click to remove.",
  rock: DRAWING,
  hole: DRAWING,
  gold: "Click where the gold beetle is.",
  blue: "Click where the blue beetle is.",
};

const tools = [...byId("pond-tools").children];
let [tool, sketch, cursor, drag] = ["move", [], null, null];
let [gesture, onChange] = [null, null]; // all that one press of the pointer changes is one step of Undo

const snapping = () => byId("pond-snap").checked;
const placeOf = ({ beetle, ring, corner = 0 }) => (beetle ? scene[beetle] : scene.rings[ring].points[corner]).map(roughly);

function redraw() {
  drawOverlay(sketch, cursor);
  for (const button of [...tools, byId("pond-clear")]) button.disabled = !scene?.rings;
  byId("pond-hint").textContent = scene?.rings ? HINTS[tool] : scene ? FIXED : "";
}

/** Call when the scene has been replaced, which ends a drag. */
export function showNewScene() {
  drag = null;
  if (scene?.rings) redraw();
  else use("move");
}

function changed() {
  redraw();
  onChange(drag !== null, gesture);
}

function use(name) {
  [tool, sketch, cursor] = [name, [], null];
  overlay.dataset.tool = name;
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
    const shifted = ring.points.map((point) => point.with(axis, exactSum(point[axis], distance)));
    const inside = (point) => roughly(point[axis]) >= scene.frame[axis] && roughly(point[axis]) <= scene.frame[axis + 2];
    if (shifted.every(inside)) ring.points = shifted;
  });
}

function remove({ beetle, ring, corner }) {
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
  points.splice(corner + 1, 0, next.map((value, axis) => exactSum(value, points[corner][axis], 2n)));
  changed();
  return { ring, corner: corner + 1 };
}

function finish() {
  if (sketch.length < 3) return;
  scene.rings.push({ hole: tool === "hole", points: sketch });
  use("move");
  changed();
}

/** What a click or Space does with any tool but Move. A beetle just placed is the grip that it returns. */
function place(point) {
  const near = (other) => other && Math.hypot(...toOverlay(other).map((value, axis) => value - toOverlay(point)[axis])) < CLOSING_DISTANCE;
  if (tool === "gold" || tool === "blue") {
    const beetle = tool;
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
  if (event.button || !scene?.rings) return;
  event.preventDefault();
  gesture = Symbol("press");
  const point = pointed(event);
  if (tool === "move" && !event.target.matches(".handle") && pictured(event)) use(pictured(event));
  let grip = tool === "move" ? gripOf(event.target) : place(settle(point, snapping()));
  if (!grip) return overlay.focus();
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
  const grip = drag?.grip;
  drag = null;
  if (grip) {
    changed();
    focusGrip(grip);
  }
  gesture = null;
}

function stepped(point, { key, shiftKey }) {
  return point.map((value, axis) => value + (STEPS[key][axis] * latticeStep()) / (shiftKey ? 5 : 1));
}

function keyOnHandle(event, grip) {
  if (event.key === "Delete" || event.key === "Backspace") return remove(grip) ?? true;
  if (!STEPS[event.key] && (event.key !== "Enter" || grip.beetle)) return false;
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
  redraw();
  overlay.focus();
}

function key(event) {
  const grip = gripOf(event.target);
  if (sketch.length && (event.ctrlKey || event.metaKey) && event.key === "z") takeBack();
  else if (!(tool === "move" ? grip && keyOnHandle(event, grip) : keyWithTool(event))) return;
  event.preventDefault();
}

function clear() {
  Object.assign(scene, { rings: [], gold: null, blue: null });
  use("rock");
  changed();
  overlay.focus();
}

/** `react(dragging, gesture)` is called after every change to the scene. */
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
