/** The diagnosis, the importance of causes, the likeliest explanation and the best decision, under the findings made so far. */
import { callModel } from "../core/api.js";
import { complete } from "../core/completion.js";
import { Computed } from "../core/computed.js";
import { byId, embedded, fill, html, muted, problem, waiting } from "../core/dom.js";
import { Editor } from "../core/editor.js";
import { stopEverything } from "../core/lane.js";
import { suggestNames } from "../core/names.js";
import { state, watch } from "../core/store.js";
import { findingOn, given } from "./evidence.js";

const MOST_UNFILTERED_ROWS = 20;
const PROMPTS = {
  diagnose: "Name a variable to see what moved it, what to test next and which numbers matter.",
  importance: "Name an event to see how much each of its causes matters.",
};
const [dialog, body, filter] = ["report", "report-body", "report-filter"].map(byId);
const target = new Editor(byId("target-box"), { label: "What to report on", placeholder: "A variable or a proposition" });
const again = byId("report-target").querySelector("button");
let request = null; // `{action, question}`, while the dialog is open

function show(...parts) {
  fill(body, parts);
  filter.hidden = tableRows().length <= MOST_UNFILTERED_ROWS;
  filterRows();
}

const tableRows = () => [...(body.querySelector(".embedded")?.shadowRoot.querySelectorAll("tr:has(td)") ?? [])];

function filterRows() {
  const words = filter.hidden ? [] : filter.value.toLowerCase().split(/\s+/);
  for (const row of tableRows()) row.hidden = !words.every((word) => row.textContent.toLowerCase().includes(word));
}

const report = new Computed({
  inputs: () => ({ ...request, given: given() }),
  when: () => request !== null,
  async compute({ action, ...fields }, signal, showEarly) {
    if (fields.question === "") return muted(PROMPTS[action]);
    showEarly(html("div", { class: "row" }, waiting("Working…"), html("button", { onclick: stopEverything }, "Stop")));
    return embedded(await callModel(action, fields, signal), ".ponder-report { font: inherit; }");
  },
  show,
  fail: (error) => show(problem(error)),
  elements: [body],
});

function ask(action, question) {
  request = action && { action, question };
  report.again();
}

function open(title, action, question, verb) {
  byId("report-title").textContent = title;
  byId("report-target").hidden = question === undefined;
  again.textContent = verb;
  filter.value = "";
  dialog.showModal();
  ask(action, question);
}

const retarget = () => ask(request.action, target.value.trim());

/** A fault tree's gates are defined propositions. */
const gates = () => state.model?.variables.filter(({ role, true_state: truth }) => role === "definition" && truth !== null) ?? [];

/** The chosen gate, or else one that feeds no other. */
function topEvent() {
  const feeding = new Set(gates().flatMap(({ parents }) => parents));
  return (gates().find(({ name }) => name === state.selected) ?? gates().find(({ name }) => !feeding.has(name))).written;
}

/** The chosen variable if it is open, else the last target, else the first open one that has a cause. */
function likelyTarget() {
  const { variables, byName } = state.model;
  const isOpen = (variable) => variable?.states.length && variable.role !== "choice" && !findingOn(variable.name);
  const chosen = byName.get(state.selected);
  if (isOpen(chosen)) return chosen.written;
  const candidates = variables.filter(isOpen);
  return target.value || ((candidates.find(({ parents }) => parents.length) ?? candidates[0])?.written ?? "");
}

byId("diagnose").addEventListener("click", () => open("Diagnosis", "diagnose", (target.value = likelyTarget()), "Diagnose"));
byId("importance").addEventListener("click", () => open("Importance of causes", "importance", (target.value = topEvent()), "Rank"));
byId("likeliest").addEventListener("click", () => open("Likeliest explanation", "likeliest"));
byId("decide").addEventListener("click", () => open("Best decision", "decide"));
filter.addEventListener("input", filterRows);
complete(target, suggestNames);
target.onSubmit(retarget);
again.addEventListener("click", retarget);
dialog.addEventListener("close", () => ask(null));

watch(["model", "opening"], () => {
  const decides = state.model?.variables.some(({ role }) => role === "choice");
  if (!dialog.open) target.value = "";
  byId("decide").hidden = !decides;
  byId("diagnose").disabled = byId("likeliest").disabled = !state.model || state.model.endless;
  byId("importance").hidden = !gates().length || state.model.endless;
});
