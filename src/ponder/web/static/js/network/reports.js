/** The diagnosis, the likeliest explanation and the best decision, under the findings made so far. */
import { callModel } from "../core/api.js";
import { complete } from "../core/completion.js";
import { byId, embedded, fill, muted, problem, waiting } from "../core/dom.js";
import { Editor } from "../core/editor.js";
import { Lane } from "../core/lane.js";
import { suggestNames } from "../core/names.js";
import { state, watch } from "../core/store.js";
import { findingOn, given } from "./evidence.js";

const lane = new Lane();
const [dialog, body] = [byId("report"), byId("report-body")];
const target = new Editor(byId("target-box"), { label: "What to diagnose", placeholder: "A variable or a proposition" });

function open(title, withTarget = false) {
  byId("report-title").textContent = title;
  byId("report-target").hidden = !withTarget;
  dialog.showModal();
}

function report(action, request = {}) {
  fill(body, waiting("Working…"));
  lane.run(
    (signal) => callModel(action, { ...request, given: given() }, signal),
    (reply) => fill(body, embedded(reply, ".ponder-report { font: inherit; }")),
    (error) => fill(body, problem(error)),
  );
}

function diagnose() {
  if (target.value.trim()) report("diagnose", { question: target.value });
  else fill(body, muted("Name a variable to see what moved it, what to test next and which numbers matter."));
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

byId("diagnose").addEventListener("click", () => {
  target.value = likelyTarget();
  open("Diagnosis", true);
  diagnose();
});
for (const [action, title] of [["likeliest", "Likeliest explanation"], ["decide", "Best decision"]]) {
  byId(action).addEventListener("click", () => {
    open(title);
    report(action);
  });
}
complete(target, suggestNames);
target.onSubmit(diagnose);
byId("report-target").querySelector("button").addEventListener("click", diagnose);
dialog.addEventListener("close", () => lane.cancel());

watch(["model"], () => {
  const decides = state.model?.variables.some(({ role }) => role === "choice");
  target.value = "";
  byId("decide").hidden = !decides;
  byId("diagnose").disabled = byId("likeliest").disabled = !state.model;
});
