/** The list of findings, and the box for those that a click cannot say. */
import { callModel } from "../core/api.js";
import { complete } from "../core/completion.js";
import { byId, fill, html, muted, problem } from "../core/dom.js";
import { Editor } from "../core/editor.js";
import { Lane } from "../core/lane.js";
import { suggestNames } from "../core/names.js";
import { state, update, watch } from "../core/store.js";
import { textOf } from "./evidence.js";
import { goTo } from "./gestures.js";

const lane = new Lane();
const box = new Editor(byId("finding-box"), { label: "Add a finding", placeholder: "Add a finding, such as a or b" });

function chip(finding) {
  const text = textOf(finding);
  const remove = () => update({ evidence: state.evidence.filter((other) => other !== finding) });
  const open = () => {
    if (!finding.text) return goTo(finding.name);
    remove();
    box.value = text;
    box.input.focus();
  };
  return html(
    "li",
    { class: state.conflict?.given?.includes(text) ? "conflict" : undefined },
    html("button", { onclick: open }, text),
    html("button", { onclick: remove, "aria-label": `Remove ${text}` }, "×"),
  );
}

function showFindings() {
  fill(byId("findings"), state.evidence.map(chip));
  byId("clear-evidence").hidden = !state.evidence.length;
  byId("use-saved").hidden = state.evidence.length > 0 || !state.model?.saved_findings.length;
}

function showStatus() {
  const { conflict, readings, model } = state;
  const standing = model?.observations.length && muted(`The model itself observes ${model.observations.join(", ")}.`);
  const chance = readings?.evidence && muted(`Probability of the evidence: ${readings.evidence}`);
  fill(byId("evidence-status"), conflict && problem(conflict), chance, standing, readings?.notes.map(muted));
}

function add() {
  const text = box.value.trim();
  if (!text || !state.model) return;
  lane.run(
    (signal) => callModel("parse", { given: box.value }, signal),
    () => {
      box.value = "";
      update({ evidence: [...state.evidence.filter((finding) => finding.text !== text), { text }] });
    },
    (error) => {
      box.mark(error.place);
      fill(byId("finding-problem"), problem(error));
    },
  );
}

complete(box, suggestNames);
box.onSubmit(add);
box.onInput(() => fill(byId("finding-problem")));
byId("clear-evidence").addEventListener("click", () => update({ evidence: [] }));
byId("use-saved").addEventListener("click", () => update({ evidence: state.model.saved_findings }));
watch(["model", "evidence", "conflict"], showFindings);
watch(["model", "readings", "conflict"], showStatus);
