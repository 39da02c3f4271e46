/** The list of findings, and the box for those that a click cannot say. */
import { callModel } from "../core/api.js";
import { complete } from "../core/completion.js";
import { byId, fill, html, muted, problem } from "../core/dom.js";
import { Editor } from "../core/editor.js";
import { Lane } from "../core/lane.js";
import { suggestNames } from "../core/names.js";
import { state, watch } from "../core/store.js";
import { replaceEvidence } from "../core/workspace.js";
import { fits, textOf } from "./evidence.js";
import { goTo } from "./gestures.js";

const lane = new Lane();
const box = new Editor(byId("finding-box"), { label: "Add a finding", placeholder: "Add a finding, such as a or b" });
let revised = null; // the text of the finding that the box will replace

function chip(finding) {
  const text = textOf(finding);
  const remove = () => replaceEvidence(state.work.evidence.filter((other) => other !== finding));
  const open = () => {
    if (!finding.text) return fits(finding) && goTo(finding.name);
    box.value = revised = text;
    box.input.focus();
  };
  const setAside = { class: "set-aside", title: "Not used: the model no longer has this variable or state" };
  return html(
    "li",
    fits(finding) ? { class: state.conflict?.given?.includes(text) ? "conflict" : undefined } : setAside,
    html("button", { onclick: open }, text),
    html("button", { onclick: remove, "aria-label": `Remove ${text}` }, "×"),
  );
}

function showFindings() {
  const evidence = state.model ? state.work.evidence : [];
  fill(byId("findings"), evidence.map(chip));
  byId("clear-evidence").hidden = !evidence.length;
  byId("use-saved").hidden = evidence.length > 0 || !state.model?.saved_findings.length;
}

function showStatus() {
  const { conflict, readings, model } = state;
  const standing = model?.observations.length && muted(`The model itself observes ${model.observations.join(", ")}.`);
  const chance = readings?.evidence && muted(`Probability of the evidence: ${readings.evidence}`);
  fill(byId("evidence-status"), conflict && problem(conflict), chance, standing, readings?.notes.map(muted));
}

/** What a click could have said becomes a clicked finding, unless that would displace one that says something else. */
function merged(text, { clicks, about }) {
  const others = state.work.evidence.filter((finding) => !finding.text || ![text, revised].includes(finding.text));
  const fresh = clicks?.filter((click) => !others.some((other) => textOf(other) === textOf(click)));
  const isFree = ({ name }) => !others.some((other) => other.name === name);
  return [...others, ...(fresh?.every(isFree) ? fresh : [{ text, about }])];
}

function reset() {
  [box.value, revised] = ["", null];
  fill(byId("finding-problem"));
}

function add() {
  const text = box.value.trim();
  if (!text || !state.model) return;
  lane.run(
    (signal) => callModel("parse", { given: box.value }, signal),
    ({ findings: [read] }) => {
      replaceEvidence(merged(text, read));
      if (box.value.trim() === text) reset();
    },
    (error) => {
      box.mark(error.place);
      fill(byId("finding-problem"), problem(error));
    },
  );
}

complete(box, suggestNames);
box.onSubmit(add);
box.onInput(() => (box.value ? fill(byId("finding-problem")) : reset()));
byId("clear-evidence").addEventListener("click", () => replaceEvidence([]));
byId("use-saved").addEventListener("click", () => replaceEvidence(state.model.saved_findings));
watch(["opening"], () => {
  lane.cancel();
  reset();
});
watch(["model", "work", "conflict"], showFindings);
watch(["model", "readings", "conflict"], showStatus);
