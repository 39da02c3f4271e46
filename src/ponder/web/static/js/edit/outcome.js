/** A note over the drawing: why an edit was refused, or what it cost. */
import { byId, fill, html, problem } from "../core/dom.js";
import { watch } from "../core/store.js";

const words = html("div", { role: "status" });
const dismiss = html("button", { class: "quiet", "aria-label": "Dismiss the note", onclick: () => report([]) }, "×");
const note = html("div", { id: "outcome", class: "float", hidden: "" }, words, dismiss);

/** Show an error and `more` after it, or a list of notices. An empty list takes the note away. */
export function report(outcome, ...more) {
  const isList = Array.isArray(outcome);
  fill(words, isList ? outcome.map((notice) => html("p", {}, `Note: ${notice}.`)) : problem(outcome, more));
  note.hidden = isList && !outcome.length;
}

byId("network-stage").append(note);
watch(["opening"], () => report([]));
