import { Refusal, call } from "./api.js";
import { byId } from "./dom.js";

const PATIENCE = 600;
const busyLanes = new Set();
let busyTimer;

async function sayBusy() {
  byId("busy").hidden = false;
  byId("busy-words").textContent = "Working…";
  const { warm = true } = await call("start").catch(() => ({}));
  if (!warm) byId("busy-words").textContent = "Preparing the engine…";
}

function showBusy(lane, busy) {
  if (busy) busyLanes.add(lane);
  else busyLanes.delete(lane);
  clearTimeout(busyTimer);
  if (busyLanes.size) busyTimer = setTimeout(sayBusy, PATIENCE);
  else byId("busy").hidden = true;
}

/** Hang up on every request, which makes the server end the work. */
export function stopEverything() {
  for (const lane of busyLanes) lane.stop();
}

/**
 * Requests of one kind, one at a time, of which only the newest matters. A newer one waits briefly for the one
 * in flight and then abandons it. In a `live` lane overtaken replies are shown too, so a drag keeps moving.
 */
export class Lane {
  #running = null;
  #next = null;

  constructor({ live = false } = {}) {
    this.live = live;
  }

  run(request, succeed, fail) {
    this.#next = { request, succeed, fail, controller: new AbortController() };
    if (this.#running) this.#overtake(this.#running);
    else this.#drain();
  }

  /** Drop all work without a word. */
  cancel() {
    this.#next = null;
    if (!this.#running) return;
    this.#running.dropped = true;
    this.#overtake(this.#running);
  }

  stop() {
    this.#next?.controller.abort();
    this.#running?.controller.abort();
  }

  #overtake(job) {
    job.timer ??= setTimeout(() => job.controller.abort(), PATIENCE);
  }

  async #drain() {
    showBusy(this, true);
    while (this.#next) {
      const job = (this.#running = this.#next);
      this.#next = null;
      const wanted = () => !job.dropped && (!this.#next || (this.live && !job.controller.signal.aborted));
      try {
        const reply = await job.request(job.controller.signal);
        if (wanted()) job.succeed(reply);
      } catch (error) {
        if (!(error instanceof Refusal)) reportError(error);
        else if (wanted()) job.fail(error);
      }
      clearTimeout(job.timer);
    }
    this.#running = null;
    showBusy(this, false);
  }
}
