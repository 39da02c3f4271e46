/** The model's text. The first keystroke makes a draft, which the browser keeps; no file is ever changed. */
import { callModel } from "../core/api.js";
import { announce, byId, debounced, fill, html, link, muted, problem } from "../core/dom.js";
import { Editor } from "../core/editor.js";
import { Lane } from "../core/lane.js";
import { counted } from "../core/numbers.js";
import { state, update, watch } from "../core/store.js";
import { given } from "../network/evidence.js";
import { draftText, keepDraft, newDraft, open, reread } from "./library.js";

const TYPING_PAUSE = 300;
const STARTER = `# ~ draws a variable, := defines one.
rain      ~ chance(0.2)
sprinkler ~ chance(0.01 if rain else 0.4)
wet      := rain or sprinkler

P(rain | wet)
`;

const lane = new Lane();
const editor = new Editor(byId("model-box"), { label: "The model's text", page: true });
const rereadSoon = debounced(reread, TYPING_PAUSE);
let shownFor = null;

const stem = () => state.origin.name.replace(/(\.\w+)?(\.gz)?$/, "") || "model";

function showText(text) {
  editor.value = text ?? "";
  editor.input.setSelectionRange(0, 0);
  byId("model-box").hidden = text === null;
  byId("model-as-text").hidden = text !== null;
  byId("model-box").scrollTop = 0;
}

function load() {
  const { origin, model } = state;
  byId("discard").hidden = origin.kind !== "draft";
  if (origin === shownFor) return;
  shownFor = origin;
  rereadSoon.cancel();
  showText(origin.kind === "draft" ? draftText(origin.name) : model.text);
}

function edit() {
  if (state.origin.kind === "draft") {
    keepDraft(state.origin.name, editor.value);
  } else {
    shownFor = newDraft(`${stem()} edited`, editor.value, state.origin);
    update({ origin: shownFor });
  }
  rereadSoon();
}

function showStatus() {
  const { fault, model, origin } = state;
  const place = fault?.place?.line && fault.place;
  const jump = place && link(`Line ${place.line}${place.column ? `, column ${place.column}` : ""}`, () => editor.goTo(place));
  const kept = origin.kind === "draft" ? " Your edits are kept in this browser." : "";
  const fine = model && [muted(`${counted(model.variables.length, "variable")}, no errors.${kept}`), model.notices.map(muted)];
  editor.mark(fault?.place);
  fill(byId("model-status"), fault ? problem(fault, jump) : fine);
}

function save(format, content) {
  const href = URL.createObjectURL(new Blob([content]));
  html("a", { href, download: `${stem()}.${format}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function download() {
  const format = byId("download-format").value;
  if (format === "prob" && !byId("model-box").hidden) return save(format, editor.value);
  if (state.fault) return announce({ message: "the text has an error, so it downloads only as .prob" });
  const request = (signal) => callModel("export", { format, given: given() }, signal);
  const bytes = (base64) => Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
  lane.run(request, ({ text, base64 }) => save(format, text ?? bytes(base64)), announce);
}

function discard(fallback) {
  const { name, base } = state.origin;
  if (!confirm(`Discard "${name}" for good?`)) return;
  keepDraft(name, null);
  open(base ?? fallback, { view: "model" }, () => open(fallback, { view: "model" }));
}

/** `fallback` is the model to open when a discarded draft has no other to return to. */
export function startEditing(fallback) {
  byId("discard").addEventListener("click", () => discard(fallback));
}

editor.onInput(edit);
byId("download").addEventListener("click", download);
byId("new-model").addEventListener("click", () => open(newDraft("untitled", STARTER)));
byId("model-as-text").lastElementChild.addEventListener("click", () => {
  lane.run((signal) => callModel("export", { format: "prob" }, signal), ({ text }) => showText(text), announce);
});
watch(["origin"], load);
watch(["model", "fault"], showStatus);
