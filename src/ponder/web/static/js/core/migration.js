/**
 * Version 1 of the page kept its work in localStorage: `draft.NAME` held a text, `pond` the scene being drawn, and
 * `visit.ID` the model that was open while the server had that file, with its evidence, question and view.
 */
import { pondText } from "../pond/text.js";
import { PREFIX, recall, remember } from "./storage.js";
import { state } from "./store.js";
import { keep, newDraft, newWork } from "./works.js";

const POND_TEMPLATE = ["rock := ", "rock", "\nblue ~ uniform(rock)\ngold ~ uniform(rock)\n\n", "question", "\n"];

function keysAfter(start) {
  try {
    return Object.keys(localStorage).filter((key) => key.startsWith(PREFIX + start)).map((key) => key.slice((PREFIX + start).length));
  } catch {
    return [];
  }
}

/** The old copy goes only when the new one is safe. */
async function move(key, work) {
  if (await keep(work)) localStorage.removeItem(PREFIX + key);
  return work.id;
}

function visitedWork({ kind, name, id }, servedId, draftIds) {
  if (kind !== "file") return state.works.get(kind === "draft" ? draftIds.get(name) : `example:${name}`);
  const file = newWork("file", id, name, id === servedId ? { id: `served:${name}`, edition: "" } : {});
  return state.works.get(file.id) ?? file;
}

async function moveAll() {
  const [draftIds, current] = [new Map(), state.server.model?.id ?? ""];
  for (const name of keysAfter("draft.").sort()) {
    draftIds.set(name, await move(`draft.${name}`, newDraft(name, { text: recall(`draft.${name}`) ?? "" })));
  }
  if (recall("pond")) {
    const pond = { ...recall("pond"), premise: "north", conclusion: "east", template: POND_TEMPLATE };
    remember("lastPond", await move("pond", newDraft("pond", { text: pondText(pond), pond })));
  }
  // The visit that is about to be resumed comes last, so that its evidence prevails.
  for (const servedId of keysAfter("visit.").sort((one, other) => (one === current) - (other === current))) {
    const { origin = {}, evidence, question, view } = recall(`visit.${servedId}`) ?? {};
    const work = visitedWork(origin, servedId, draftIds);
    if (!work) continue;
    await move(`visit.${servedId}`, { ...work, evidence, question });
    remember("place", { id: (view === "pond" && recall("lastPond")) || work.id, view, served: { id: servedId } });
  }
}

/** `load` comes first, and tabs that open together take turns, so that nothing is moved twice. Blocked storage has no locks. */
export const migrateAfter = (load) => (keysAfter("").length ? navigator.locks.request("ponder", () => load().then(moveAll)) : load());
