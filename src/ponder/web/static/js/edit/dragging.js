/** Moving a card, and drawing a link from one, with a pointer or the keys. */
import { byId, svg } from "../core/dom.js";
import { state, watch } from "../core/store.js";
import { shapes, viewport } from "../network/drawing.js";
import { edit } from "./changes.js";

const [THRESHOLD, NUDGE] = [5, 20];
const HEADINGS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const [canvas, sheet] = [byId("canvas"), byId("sheet")];
const handle = svg("g", { class: "handle" }, svg("title", {}, "Drag to a card to link to it"), svg("circle", { r: 16 }), svg("circle", { r: 6 }));
const thread = svg("path", { class: "thread" });
let drag = null; // `{pointerId, from, node, parent, started}`, with a `parent` if it draws a link
let nudge = null; // `{node, by}`, while it waits for its turn

const nodes = () => [...sheet.querySelectorAll(".node")];
const cardAt = ({ clientX, clientY }) => document.elementFromPoint(clientX, clientY)?.closest("#sheet [data-name]");

/** The point of the drawing that is under a pointer. */
export function pointOf({ clientX, clientY }) {
  const { left, top } = sheet.getBoundingClientRect();
  return [(clientX - left) / viewport.scale, (clientY - top) / viewport.scale];
}

function centreOf(element) {
  const [x, y] = element.getAttribute("transform").match(/[-\d.]+/g).map(Number);
  const { width, height } = element.querySelector("rect");
  return [x + Math.floor(width.baseVal.value / 2), y + Math.floor(height.baseVal.value / 2)];
}

/** Make an edit that may move the drawing's origin, and keep the other cards still on the screen. */
export async function holdingStill(change, moved) {
  const [name, { box } = {}] = [...shapes].find(([, { node }]) => node !== moved) ?? [];
  viewport.pan(0, 0); // a drawing that the user has moved is not fitted again
  const reply = await change();
  const now = shapes.get(name)?.box;
  if (now) viewport.pan((box.x - now.x) * viewport.scale, (box.y - now.y) * viewport.scale);
  return reply;
}

/** `offset` is asked for once the edits before this one are made. */
async function move(node, offset) {
  const body = () => {
    const [[x, y], [across, down]] = [centreOf(nodes()[node]), offset()];
    return { node, position: [x + across, y + down] };
  };
  if (!(await edit("move", body, { around: (change) => holdingStill(change, node) }))) preview(node, [0, 0]);
}

function preview(node, [across, down]) {
  const all = nodes();
  if (!all[node]) return;
  const end = (at) => centreOf(all[at]).map((value, axis) => value + (at === node ? [across, down][axis] : 0));
  all[node].style.translate = `${across}px ${down}px`;
  for (const path of sheet.querySelectorAll(`[data-ends^="${node} "], [data-ends$=" ${node}"]`)) {
    path.dataset.drawn ??= path.getAttribute("d");
    path.setAttribute("d", across || down ? `M${path.dataset.ends.split(" ").map(Number).map(end).join("L")}` : path.dataset.drawn);
  }
}

/** A finger moves only the chosen card, so that it can still pan a drawing that cards fill. */
function press(event) {
  const element = event.target.closest(".node");
  const isChosen = element?.matches(".selected, :has(.selected)");
  if (drag || !element || event.button || sheet.matches(".far") || (event.pointerType === "touch" && !isChosen)) return;
  const parent = event.target.closest(".handle") && state.selected;
  drag = { pointerId: event.pointerId, from: pointOf(event), node: nodes().indexOf(element), parent };
  viewport.dragged = false;
  event.stopPropagation();
}

const offsetOf = (event, { from }) => pointOf(event).map((value, axis) => Math.round(value - from[axis]));

function follow(event) {
  if (event.pointerId !== drag?.pointerId) return;
  if (!drag.started && Math.hypot(...offsetOf(event, drag)) * viewport.scale < THRESHOLD) return;
  drag.started = viewport.dragged = true;
  canvas.setPointerCapture(event.pointerId);
  if (!drag.parent) return preview(drag.node, offsetOf(event, drag));
  thread.setAttribute("d", `M${drag.from}L${pointOf(event)}`);
  sheet.firstChild.append(thread);
}

function finish(event) {
  const ended = drag;
  if (!ended || (event.pointerId ?? ended.pointerId) !== ended.pointerId) return;
  drag = null;
  thread.remove();
  if (!ended.started) return;
  if (event.type !== "pointerup") return preview(ended.node, [0, 0]);
  const [offset, child] = [offsetOf(event, ended), cardAt(event)?.dataset.name];
  if (!ended.parent) move(ended.node, () => offset);
  else if (child && child !== ended.parent) edit("with_link", { parent: ended.parent, child }, { selected: child });
}

function pressKey(event) {
  const [heading, node] = [event.shiftKey && HEADINGS[event.key], shapes.get(state.selected)?.node];
  if (event.key === "Escape" && drag) finish(event);
  else if (!heading || node === undefined) return;
  else if (nudge?.node === node) nudge.by = nudge.by.map((value, axis) => value + NUDGE * heading[axis]);
  else {
    const own = (nudge = { node, by: heading.map((step) => NUDGE * step) });
    const forget = () => nudge === own && (nudge = null);
    const offset = () => {
      forget();
      return own.by;
    };
    move(node, offset).then(forget);
  }
  event.preventDefault();
  event.stopPropagation();
}

function showHandle() {
  const { element, box } = (state.view === "edit" && shapes.get(state.selected)) || {};
  if (!element) return handle.remove();
  handle.setAttribute("transform", `translate(${box.width / 2} ${box.height + 8})`);
  element.append(handle);
}

canvas.addEventListener("pointerdown", press, true);
canvas.addEventListener("keydown", pressKey, true);
addEventListener("pointermove", follow);
for (const end of ["pointerup", "pointercancel"]) addEventListener(end, finish);
watch(["model", "selected", "view"], showHandle);
