/** The model's text. The first keystroke makes a draft, which the browser keeps; no file is ever changed. */
import { callModel, callWork, isInterruption } from "../core/api.js";
import { complete } from "../core/completion.js";
import { announce, byId, debounced, fill, html, link, muted, note, problem, save } from "../core/dom.js";
import { Editor } from "../core/editor.js";
import { Lane } from "../core/lane.js";
import { suggestNames } from "../core/names.js";
import { counted } from "../core/numbers.js";
import { isRead, state, watch } from "../core/store.js";
import { stemOf } from "../core/works.js";
import { discard, homeId, openDraft, redo, replaceEvidence, replaceText, undo } from "../core/workspace.js";
import { given } from "../network/evidence.js";
import { reader } from "./reader.js";

const UNDO_PAUSE = 1000; // typing with no longer pause than this is one step of Undo
const STARTER = `# ~ draws a variable, := defines one.
rain      ~ chance(0.2)
sprinkler ~ chance(0.01 if rain else 0.4)
wet      := rain or sprinkler

P(rain | wet)
`;

const lane = new Lane();
const editor = new Editor(byId("model-box"), { label: "The model's text", page: true });
let [typing, shownFor] = [Symbol("typing"), null];
const endTypingSoon = debounced(() => (typing = Symbol("typing")), UNDO_PAUSE);

/** Any but a .prob draft has its text from the server: null until then, and if it is too large to show unasked. */
const currentText = () => (state.work.format === "prob" ? state.work.text : null) ?? (isRead() && !state.fault ? state.model.text : null);

const showCaret = () => editor.caretLine.scrollIntoView({ block: "nearest" });

function showText() {
  const [text, isOpening] = [currentText(), shownFor !== state.opening];
  byId("model-as-text").hidden = text !== null || !isRead() || Boolean(state.fault);
  // Undo may lead from a draft to its base, which takes a moment to read. Hiding the box would lose the focus.
  editor.input.readOnly = text === null;
  byId("model-box").hidden = text === null && (isOpening || isRead());
  if (text === null) return;
  if (text === editor.value && !isOpening) return;
  editor.revise(text);
  shownFor = state.opening;
  if (isOpening) editor.input.setSelectionRange(0, 0);
  if (isOpening || document.activeElement === editor.input) showCaret();
}

function showDiscard() {
  const { id, kind } = state.work;
  byId("discard").hidden = kind === "example" || id === homeId();
  byId("discard").textContent = kind === "draft" ? "Discard edits" : `Close ${kind}`;
}

/** A text that reads well may still have no answers, which only the bars find out. */
function verdict() {
  const { fault, conflict, readings, model } = state;
  const error = fault ?? conflict;
  const place = error?.place?.line && error.place;
  editor.mark(isRead() ? place : null);
  if (!isRead() || !(error || readings?.edition === state.work.edition)) return muted("Checking…");
  if (!error) return [muted(`${model.endless ? "A model without end" : counted(model.variables.length, "variable")}, no errors.`), model.notices.map(note)];
  if (isInterruption(error)) return [muted("Not checked."), note(error.message), html("p", {}, link("Check again", () => reader.again()))];
  if (!fault && !place && given().length) return problem(error, link("Clear the evidence", () => replaceEvidence([])));
  return problem(error, place && link(`Line ${place.line}${place.column ? `, column ${place.column}` : ""}`, () => editor.goTo(place)));
}

function showStatus() {
  const { id, kind } = state.work;
  const keeping = state.unkept.includes(id) ? "Your edits are not stored: download them." : "Your edits are kept in this browser.";
  fill(byId("model-status"), verdict(), kind === "draft" && muted(keeping));
}

function download() {
  const [{ work }, format] = [state, byId("download-format").value];
  const name = `${stemOf(work)}.${format}`;
  if (format === "prob" && currentText() !== null) return save(name, currentText());
  if (format === work.format && work.text !== null) return save(name, work.text);
  const body = { format, given: given() };
  const bytes = (base64) => Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
  const exported = ({ text, base64, notices }) => {
    save(name, text ?? bytes(base64));
    announce(notices?.length && { message: `The .${format} file does not hold everything: ${notices.join("; ")}` });
  };
  lane.run((signal) => callWork(work, "export", body, signal), exported, announce);
}

function confirmDiscard() {
  const { kind, name } = state.work;
  if (confirm(kind === "draft" ? `Discard "${name}" for good?` : `Take ${name} and its evidence off the list?`)) discard();
}

complete(editor, suggestNames);
editor.onInput(() => {
  replaceText(editor.value, { gesture: typing });
  endTypingSoon();
});
editor.input.addEventListener("beforeinput", (event) => {
  const travel = { historyUndo: undo, historyRedo: redo }[event.inputType];
  if (travel) event.preventDefault();
  // It comes from the browser's menus, or from another box that has nothing left to undo.
  if (document.activeElement === editor.input) travel?.();
});
new ResizeObserver(() => document.activeElement === editor.input && showCaret()).observe(byId("model-box")); // an error takes room
byId("discard").addEventListener("click", confirmDiscard);
byId("download").addEventListener("click", download);
byId("new-model").addEventListener("click", () => openDraft("untitled", STARTER));
byId("model-as-text").lastElementChild.addEventListener("click", () => {
  lane.run((signal) => callModel("export", { format: "prob" }, signal), ({ text }) => replaceText(text), announce);
});
watch(["work", "opening", "model", "readEdition"], showText);
watch(["work"], showDiscard);
watch(["work", "readEdition", "fault", "readings", "conflict", "unkept"], () => state.work && showStatus());
