/**
 * Where models come from. An origin is `{kind, name}`: an `example`, a `draft` kept in the browser, or a `file`,
 * which also has the `id` that the server knows it by.
 */
import { call } from "../core/api.js";
import { announce } from "../core/dom.js";
import { Lane } from "../core/lane.js";
import { keysAfter, recall, remember } from "../core/storage.js";
import { state, update } from "../core/store.js";
import { fitting } from "../network/evidence.js";

const lane = new Lane();
const uploads = new Map(); // by id, in case the server forgets one
const unkept = new Map(); // drafts that the browser refused to store

export const draftNames = () => [...new Set([...keysAfter("draft."), ...unkept.keys()])].sort();
export const draftText = (name) => unkept.get(name) ?? recall(`draft.${name}`) ?? "";

export function keepDraft(name, text) {
  if (remember(`draft.${name}`, text) || text === null) unkept.delete(name);
  else unkept.set(name, text);
}

export function newDraft(stem, text, base = null) {
  const taken = draftNames();
  let name = stem;
  for (let number = 2; taken.includes(name); number++) name = `${stem} ${number}`;
  keepDraft(name, text);
  return { kind: "draft", name, base };
}

const upload = (name, blob) => (signal) => call(`models?name=${encodeURIComponent(name)}`, blob, signal);

function sender({ kind, name, id }) {
  if (kind === "example") return (signal) => call(`examples/${encodeURIComponent(name)}`, {}, signal);
  if (kind === "draft") return upload("model.prob", new Blob([draftText(name)]));
  return uploads.get(id) ?? ((signal) => call(`models/${id}`, null, signal));
}

function prepared(description, origin, resend, edited) {
  const byName = new Map(description.variables.map((variable) => [variable.name, variable]));
  return { ...description, title: origin.name, byName, resend, edited };
}

function present(origin, model, { evidence = [], question = "", view = model?.pond ? "pond" : null, fault = null }) {
  const blank = { readings: null, conflict: null, selected: null, premise: null, ignored: [] };
  view ??= state.view === "pond" ? "network" : state.view;
  announce(null);
  update({ ...blank, origin, model, question, view, fault, evidence: model ? fitting(evidence, model) : [] });
}

/** Open a model afresh, or with the `evidence`, `question` and `view` of an earlier visit. */
export function open(origin, visit = {}, failed = announce) {
  const resend = sender(origin);
  lane.run(
    resend,
    (description) => present(origin, prepared(description, origin, resend, false), visit),
    (fault) => (origin.kind === "draft" ? present(origin, null, { ...visit, view: "model", fault }) : failed(fault)),
  );
}

export function openFile(file) {
  const resend = upload(file.name, file);
  const opened = (description) => {
    const origin = { kind: "file", name: file.name, id: description.id };
    uploads.set(origin.id, resend);
    present(origin, prepared(description, origin, resend, false), {});
  };
  lane.run(resend, opened, async (error) => {
    // A model's text opens even with an error, which can then be mended in place.
    if (/\.prob$/i.test(file.name) && error.place?.line) return open(newDraft(file.name.slice(0, -5), await file.text()));
    const line = error.place?.line ? `, line ${error.place.line}` : "";
    announce({ message: `cannot open ${file.name}${line}: ${error.message}`, hint: error.hint });
  });
}

/** Read the open draft again. While it has an error, the last good model stays on show. */
export function reread() {
  const { origin } = state;
  const resend = sender(origin);
  const read = (description) => {
    const model = prepared(description, origin, resend, true);
    const selected = model.byName.has(state.selected) ? state.selected : null;
    const blank = { fault: null, readings: null, conflict: null, premise: null };
    update({ ...blank, model, selected, evidence: fitting(state.evidence, model) });
  };
  if (origin.kind === "draft") lane.run(resend, read, (fault) => update({ fault }));
}
