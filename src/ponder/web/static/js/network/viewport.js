import { byId } from "../core/dom.js";
import { clamp } from "../core/numbers.js";

const [MARGIN, HEADROOM] = [12, 32];
const [LARGEST, LARGEST_FIT, READABLE] = [3, 1.3, 0.8];
const DRAG_THRESHOLD = 4;

/** Pan and zoom. A point of the drawing is on the screen at `point * scale + (x, y)`. */
export class Viewport {
  x = 0;
  y = 0;
  scale = 1;
  dragged = false;
  #size = { width: 1, height: 1 };
  #room = { width: 0, height: 0 };
  #fitted = true;
  #pointers = new Map();

  constructor(onMove) {
    this.onMove = onMove;
    this.canvas = byId("canvas");
    this.canvas.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    this.canvas.addEventListener("pointerdown", (event) => this.#press(event));
    this.canvas.addEventListener("pointermove", (event) => this.#drag(event));
    for (const end of ["pointerup", "pointercancel"]) addEventListener(end, (event) => this.#release(event));
    new ResizeObserver(([{ contentRect }]) => contentRect.width && this.#resize(contentRect)).observe(this.canvas);
  }

  /** A new drawing fills the view, unless it is an edit of one that the user has moved. */
  hold(size, edited) {
    this.#size = size;
    if (edited && !this.#fitted) this.#moveTo(this.x, this.y, this.scale);
    else this.fit();
  }

  fit() {
    this.frame({ x: 0, y: 0, ...this.#size });
    this.#fitted = true;
  }

  /** Whether the whole drawing can be read at once. */
  get fitsReadably() {
    return this.#fittingScale() >= READABLE;
  }

  pan(across, down) {
    this.#moveTo(this.x + across, this.y + down, this.scale);
  }

  zoom(factor, x = this.#room.width / 2, y = this.#room.height / 2) {
    const scale = clamp(this.scale * factor, this.#fittingScale() / 2, LARGEST);
    const ratio = scale / this.scale;
    this.#moveTo(x - (x - this.x) * ratio, y - (y - this.y) * ratio, scale);
  }

  /** Bring a box into view, large enough to read. */
  reveal(box) {
    if (this.scale >= READABLE && this.shows(box, -Math.max(box.width, box.height) * this.scale)) return;
    const scale = Math.max(this.scale, 1);
    const centred = (start, side) => this.#room[side] / 2 - (start + box[side] / 2) * scale;
    this.#moveTo(centred(box.x, "width"), centred(box.y, "height"), scale);
  }

  /** Show all of a box, as large as fits. */
  frame(box) {
    const scale = this.#fittingScale(box);
    const centred = (start, side) => this.#room[side] / 2 - (start + box[side] / 2) * scale;
    this.#moveTo(centred(box.x, "width"), centred(box.y, "height") + HEADROOM / 2, scale);
  }

  /** Whether any of a box is within `slack` pixels of the screen. */
  shows({ x, y, width, height }, slack) {
    const overlaps = (start, length, room) => start < room + slack && start + length * this.scale > -slack;
    const [left, top] = [this.x + x * this.scale, this.y + y * this.scale];
    return overlaps(left, width, this.#room.width) && overlaps(top, height, this.#room.height);
  }

  #fittingScale(size = this.#size) {
    const [width, height] = [this.#room.width - 2 * MARGIN, this.#room.height - 2 * MARGIN - HEADROOM];
    return clamp(Math.min(width / size.width, height / size.height), 1e-3, LARGEST_FIT);
  }

  #moveTo(x, y, scale) {
    Object.assign(this, { x, y, scale });
    this.#fitted = false;
    byId("sheet").style.transform = `translate(${x}px, ${y}px) scale(${scale})`;
    this.onMove();
  }

  #resize({ width, height }) {
    const shift = [(width - this.#room.width) / 2, (height - this.#room.height) / 2];
    this.#room = { width, height };
    if (this.#fitted) this.fit();
    else this.#moveTo(this.x + shift[0], this.y + shift[1], this.scale);
  }

  #zoomAt(factor, clientX, clientY) {
    const { left, top } = this.canvas.getBoundingClientRect();
    this.zoom(factor, clientX - left, clientY - top);
  }

  #wheel(event) {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode ? 30 : 1) * (event.ctrlKey ? 4 : 1); // a pinch sets ctrlKey
    this.#zoomAt(Math.exp(-clamp(pixels, -150, 150) / 450), event.clientX, event.clientY);
  }

  #press(event) {
    this.dragged = false;
    if (event.button < 2) this.#pointers.set(event.pointerId, { x: event.clientX, y: event.clientY });
  }

  #drag({ pointerId, clientX: x, clientY: y }) {
    const last = this.#pointers.get(pointerId);
    if (!last || (!this.dragged && Math.hypot(x - last.x, y - last.y) < DRAG_THRESHOLD)) return;
    this.dragged = true;
    this.canvas.setPointerCapture(pointerId);
    this.canvas.classList.add("panning");
    const other = [...this.#pointers.values()].find((pointer) => pointer !== last);
    this.#pointers.set(pointerId, { x, y });
    if (!other) return this.#moveTo(this.x + x - last.x, this.y + y - last.y, this.scale);
    const spread = (point) => Math.hypot(point.x - other.x, point.y - other.y) || 1;
    this.#zoomAt(spread({ x, y }) / spread(last), other.x, other.y);
  }

  #release({ pointerId }) {
    this.#pointers.delete(pointerId);
    this.canvas.classList.remove("panning");
  }
}
