/**
 * Every model in the list, with what the user has done to it, kept in the browser and shared between its tabs. A work has:
 *
 * - `id`, `name` and `kind`, which is "example", "file", "problem" or "draft";
 * - `text` and its `format`, if it is a draft or a problem; a draft's `base`, which is an id, and a problem's `statement`;
 * - `edition`, which changes whenever the text or the file does;
 * - `pond`, the scene that the text was written from, if it was drawn;
 * - `evidence`, and the last `question`.
 */
import { announce } from "./dom.js";
import { transact } from "./storage.js";
import { state, update } from "./store.js";

const otherTabs = new BroadcastChannel("ponder");
const unsaved = new Map(); // by id, the work that is being stored or could not be
const unsavedFiles = new Map();
const seenEditions = new Set();

export const newWork = (kind, key, name, more = {}) =>
  ({ id: `${kind}:${key}`, kind, name, edition: key, text: null, format: "prob", pond: null, evidence: [], question: "", ...more });

/** A name that no other work of that kind has. */
export function freeName(kind, stem, ending = "") {
  const taken = [...state.works.values()].map((work) => work.kind === kind && work.name);
  let name = stem + ending;
  for (let number = 2; taken.includes(name); number++) name = `${stem} ${number}${ending}`;
  return name;
}

export const newDraft = (stem, more) => newWork("draft", crypto.randomUUID(), freeName("draft", stem), more);

export const stemOf = ({ name }) => name.replace(/(\.\w+)?(\.gz)?$/, "") || "model";

/** Put a work in this tab's list, or with none take it out. */
function list(id, work) {
  const works = new Map(state.works);
  if (work) works.set(id, work);
  else works.delete(id);
  seenEditions.add(work?.edition);
  update({ works, ...(work && id === state.work?.id && { work }) });
}

function rescue(draft) {
  keep(draft);
  announce({ message: "Another tab changed this model at the same time", hint: `Its text is kept as "${draft.name}".` });
}

/** Whether the browser stored it. A text that another tab wrote, and this one never saw, becomes a draft of its own. */
async function store(id, work) {
  const file = unsavedFiles.get(id);
  const write = (works, files) => {
    const replaced = works.get(id);
    if (work) works.put(work, id);
    else for (const table of [works, files]) table.delete(id);
    if (work && file) files.put(file, id);
    return replaced;
  };
  unsaved.set(id, work);
  try {
    const { name, text, format, edition, pond, evidence } = (await transact("readwrite", write)) ?? {};
    if (text && !seenEditions.has(edition)) rescue(newDraft(`${name} (other tab)`, { text, format, pond, evidence }));
  } catch {
    update({ unkept: [...new Set([...state.unkept, id])] });
    return false;
  }
  if (unsaved.get(id) === work) unsaved.delete(id);
  if (unsavedFiles.get(id) === file) unsavedFiles.delete(id);
  otherTabs.postMessage(id);
  if (state.unkept.includes(id)) update({ unkept: state.unkept.filter((other) => other !== id) });
  return true;
}

/** Add or replace a work, with its `file` if that is new. The promise says whether it will survive a reload. */
export function keep(work, file) {
  if (file) unsavedFiles.set(work.id, file);
  list(work.id, work);
  return store(work.id, work);
}

/** The room that this frees may be enough for the works that were refused. */
export function drop(id) {
  list(id, null);
  store(id, null);
  for (const refused of state.unkept) store(refused, unsaved.get(refused));
}

export const fileOf = async ({ id }) => unsavedFiles.get(id) ?? transact("readonly", (_, files) => files.get(id));

export async function loadWorks(examples) {
  const stored = await transact("readonly", (works) => works.getAll()).catch(() => []);
  const bundled = examples.map((name) => newWork("example", name, name));
  for (const work of [...bundled, ...stored]) list(work.id, work);
}

/** `react(before, after)` is called when another tab has changed or dropped a work. */
export function followOtherTabs(react) {
  otherTabs.onmessage = async ({ data: id }) => {
    const work = await transact("readonly", (works) => works.get(id));
    if (unsaved.has(id)) return;
    const before = state.works.get(id);
    list(id, work);
    if (before) react(before, work);
  };
}

addEventListener("beforeunload", (event) => unsaved.size && event.preventDefault());
