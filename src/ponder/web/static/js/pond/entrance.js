/** The Pond view shows the open model. If that is no pond, the last pond is opened; whoever only looks at it is taken back. */
import { byId } from "../core/dom.js";
import { recall, remember } from "../core/storage.js";
import { isRead, state, watch } from "../core/store.js";
import { open } from "../core/workspace.js";

const FIRST_POND = "example:t-rock";
let detour = null; // `{from, edition}`: the work that was left, and the pond as it was found

function enter() {
  if (state.work.pond || (isRead() && state.model?.pond)) return remember("lastPond", state.work.id);
  if (!isRead() || state.fault) return;
  const last = recall("lastPond");
  const { id, edition } = (last !== state.work.id && state.works.get(last)) || state.works.get(FIRST_POND);
  detour = { from: detour?.from ?? state.work.id, edition };
  open(id, "pond");
}

function leave() {
  const { from, edition } = detour ?? {};
  detour = null;
  if (edition === state.work.edition && state.works.has(from)) open(from, state.view);
}

byId("pond-to-model").addEventListener("click", () => {
  detour = null;
  byId("tab-model").click();
});
watch(["view", "work", "readEdition"], () => state.work && (state.view === "pond" ? enter() : leave()));
