import { unreadable } from "./api.js";
import { Lane } from "./lane.js";
import { isRead, state, watch } from "./store.js";

const FADING_DELAY = 400; // spares a quick answer from flickering
const DEFAULTS = { inputs: () => ({}), when: () => true, pause: () => 0, outdate() {}, elements: [], live: false, waitsForModel: true };

/**
 * Something on show that the server works out from the open model's text and some `inputs()`, which are plain JSON.
 * As soon as either changes, its `elements` are marked as out of date and `outdate()` is called. Then, `when()` it is
 * wanted and after a `pause()`, `compute(inputs, signal, showEarly)` runs, and ends in `show(result)` or `fail(error)`.
 * What comes for an earlier text or earlier inputs is never shown, except while a `live` one is catching up.
 */
export class Computed {
  #parts;
  #lane;
  #opening;
  #key;
  #round = 0;
  #timer;
  #fading = null;
  #isDue = true;
  #wasCutOff = false;

  constructor(parts) {
    this.#parts = { ...DEFAULTS, ...parts };
    this.#lane = new Lane({ live: this.#parts.live });
    watch(Object.keys(state), () => this.refresh());
  }

  /** Call this when an input that is not part of `state` has changed. */
  refresh() {
    if (!state.work) return;
    const { inputs, when, pause, waitsForModel } = this.#parts;
    const key = JSON.stringify([this.#round, state.opening, state.work.edition, inputs(), waitsForModel && [isRead(), !state.fault]]);
    if (key !== this.#key) this.#outdate(key);
    const isDue = this.#isDue || (this.#wasCutOff && !state.offline);
    if (!isDue || !when() || (waitsForModel && !isRead())) return;
    this.#isDue = this.#wasCutOff = false;
    if (pause()) this.#timer = setTimeout(() => this.#run(), pause());
    else this.#run();
  }

  /** Work it out afresh, even if nothing has changed. */
  again() {
    this.#round++;
    this.refresh();
  }

  #outdate(key) {
    if (!this.#parts.live || this.#opening !== state.opening) this.#lane.cancel();
    [this.#key, this.#opening, this.#isDue] = [key, state.opening, true];
    clearTimeout(this.#timer);
    this.#markStale();
    this.#parts.outdate();
  }

  #markStale() {
    const mark = (name) => this.#parts.elements.forEach((element) => element.classList.add(name));
    mark("stale");
    this.#fading ??= setTimeout(mark, FADING_DELAY, "faded");
  }

  #markCurrent() {
    clearTimeout(this.#fading);
    this.#fading = null;
    for (const element of this.#parts.elements) element.classList.remove("stale", "faded");
  }

  #run() {
    const { inputs, compute, show, fail, waitsForModel } = this.#parts;
    const [key, given] = [this.#key, inputs()];
    const settle = (present) => (outcome) => {
      this.#markCurrent();
      if (key !== this.#key) this.#markStale();
      this.#wasCutOff = outcome?.type === "Disconnected" && state.offline;
      present(outcome);
    };
    if (waitsForModel && state.fault) return settle(fail)(unreadable(state.fault));
    const showEarly = (result) => key === this.#key && settle(show)(result);
    this.#lane.run((signal) => compute(given, signal, showEarly), settle(show), settle(fail));
  }
}
