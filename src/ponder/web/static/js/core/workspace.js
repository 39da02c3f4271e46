/** The owner of the open work. Every change to its text, its pond or its evidence is made here, and can be undone. */
import { announce } from "./dom.js";
import { isRead, state, update, watch } from "./store.js";
import { drop, followOtherTabs, keep, newDraft, stemOf } from "./works.js";

const MOST_STEPS = 200;
const awaitingRead = [];
const histories = new Map(); // by id; each has the work as it was at every step

export function history(id = state.work.id) {
  if (!histories.has(id)) histories.set(id, { past: [], future: [], gesture: null });
  return histories.get(id);
}

function record(before, gesture) {
  const steps = history(before.id);
  if (gesture === null || gesture !== steps.gesture) steps.past = [...steps.past, before].slice(-MOST_STEPS);
  Object.assign(steps, { future: [], gesture });
}

/** Where a draft begins, or Undo takes it back to its base, the history goes along. */
function become(work, gesture = null) {
  const [left, steps] = [state.work, history()];
  histories.delete(left.id);
  histories.set(work.id, steps);
  update({ work, gesture });
  keep(work);
  if (left.kind === "draft" && left.id !== work.id) drop(left.id);
}

/** Without a `view`, the model decides: a pond opens in Pond. */
export function open(id, view) {
  const blank = { model: null, fault: null, readEdition: null, readings: null, conflict: null, selected: null, gesture: null };
  history(id).gesture = null;
  update({ ...blank, work: state.works.get(id), opening: state.opening + 1, view: view ?? state.view, viewSuitsModel: !view });
}

/** Settles when `state.model` or `state.fault` is that of the text on screen. */
export const whenRead = () => new Promise((resolve) => (isRead() ? resolve() : awaitingRead.push(resolve)));

export function openDraft(name, text, format = "prob") {
  const draft = newDraft(name, { text, format });
  keep(draft);
  open(draft.id);
  return whenRead();
}

/** An example or a file is never changed: a draft is made of it. Changes in a row by one `gesture` are one step of Undo. */
export function replaceText(text, { format = "prob", evidence = state.work.evidence, gesture = null, pond = null } = {}) {
  const { id, kind, question } = state.work;
  const draft = kind === "draft" ? state.work : newDraft(`${stemOf(state.work)} edited`, { base: id, question });
  record(state.work, gesture);
  become({ ...draft, text, format, evidence, pond, edition: crypto.randomUUID() }, gesture);
  return whenRead();
}

const isSameEvidence = (one, other) => JSON.stringify(one) === JSON.stringify(other);

export function replaceEvidence(evidence) {
  if (isSameEvidence(evidence, state.work.evidence)) return;
  record(state.work, null);
  become({ ...state.work, evidence });
}

export const keepQuestion = (question) => question !== state.work.question && keep({ ...state.work, question });

/** The base of a draft comes back as it is now: it may have been given other evidence since. */
function travel(from, to) {
  const step = from.pop();
  const work = step?.kind === "draft" ? step : state.works.get(step?.id); // a file may have changed or gone since
  history().gesture = null;
  if (!work) return;
  to.push(state.work);
  const { evidence } = work.id === state.work.id ? step : work;
  become({ ...work, evidence, question: state.work.question });
}

export const undo = () => travel(history().past, history().future);
export const redo = () => travel(history().future, history().past);

/** The work to show when there is no other reason to choose. */
export const homeId = () => (state.server.model ? `served:${state.server.model.name}` : `example:${state.server.first_example}`);

const leave = ({ base }) => open(state.works.has(base) ? base : homeId(), state.view);

export function discard() {
  const { work } = state;
  leave(work);
  drop(work.id);
}

export function announceNewVersion({ name }) {
  announce({ message: `The file ${name} has changed on the disk`, hint: "The list now has its new version. Your evidence and drafts are kept." });
}

watch(["readEdition"], () => isRead() && awaitingRead.splice(0).forEach((resolve) => resolve()));

// Another tab's change is a step here too, or Undo would silently take it back along with this tab's own.
followOtherTabs((before, after) => {
  if (!after && before.id === state.work?.id) {
    leave(before);
    announce({ message: `The model "${before.name}" was discarded in another tab` });
  } else if (after?.kind === "file" && before.edition && before.edition !== after.edition) {
    announceNewVersion(after);
  } else if (after && (before.text !== after.text || !isSameEvidence(before.evidence, after.evidence))) {
    record(before, "another tab");
    update({ gesture: "another tab" });
  }
});
