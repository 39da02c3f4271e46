import { callModel } from "../core/api.js";
import { complete } from "../core/completion.js";
import { byId, debounced, fill, html, problem, waiting } from "../core/dom.js";
import { Editor } from "../core/editor.js";
import { Lane } from "../core/lane.js";
import { suggestNames } from "../core/names.js";
import { counted } from "../core/numbers.js";
import { state, update, watch } from "../core/store.js";
import { given } from "../network/evidence.js";
import { headline, working } from "./answer.js";
import { comparison } from "./comparison.js";

const TYPING_PAUSE = 700;
const [checking, asking] = [new Lane(), new Lane()];
const [result, method, exact] = [byId("answer"), byId("method"), byId("exact")];
const useEvidence = byId("with-evidence").querySelector("input");
const box = new Editor(byId("question-box"), { label: "Question", placeholder: "P(conclusion | premise)" });

let again = null; // makes the result on show again, under whatever has changed
let outdated = false;

function pointAt(error) {
  box.mark(error?.place);
  fill(byId("question-problem"), error && problem(error));
}

function check() {
  if (!state.model || !box.value.trim() || box.input.ariaExpanded === "true") return;
  checking.run((signal) => callModel("parse", { question: box.value }, signal), () => pointAt(null), pointAt);
}
const checkSoon = debounced(check, TYPING_PAUSE);

function show(...parts) {
  result.classList.remove("stale");
  fill(result, parts);
}

function fail(error) {
  update({ premise: null });
  if (error.place) pointAt(error);
  show(!error.place && problem(error));
}

function begin(job, question) {
  if (!state.model || !question.trim()) return box.input.focus();
  checkSoon.cancel();
  pointAt(null);
  update({ ignored: [], question });
  result.classList.add("stale");
  [again, outdated] = [() => begin(job, question), false];
  job({ question, given: useEvidence.checked ? given() : [], exact: exact.checked });
}

function explain(request, failed) {
  asking.run(
    (signal) => callModel("ask", { ...request, explain: true, method: method.value || null }, signal),
    (answer) => {
      const { ignored } = answer.derivation;
      const note = ignored.length && `It ignores ${counted(ignored.length, "variable")}, faded in the drawing.`;
      show(headline(answer), working(answer, note));
      update({ ignored, premise: answer.given });
    },
    failed,
  );
}

/** The plain answer comes first, since finding a good derivation can take much longer. */
function ask(request) {
  if (method.value) return explain(request, fail);
  const answered = (answer) => {
    show(headline(answer), waiting("Finding a derivation…"));
    update({ premise: answer.given });
    explain(request, (error) => show(headline(answer), problem({ ...error, message: `no derivation: ${error.message}` })));
  };
  asking.run((signal) => callModel("ask", request, signal), answered, fail);
}

function compare(request) {
  const choose = (name) => {
    method.value = name;
    begin(ask, request.question);
  };
  const compared = (reply) => {
    show(comparison(reply, choose));
    update({ premise: reply.given });
  };
  show(waiting("Trying every method…"));
  asking.run((signal) => callModel("compare", request, signal), compared, fail);
}

function suggestion(question) {
  const onclick = () => begin(ask, (box.value = question));
  return html("li", {}, html("button", { onclick }, question));
}

function reset() {
  asking.cancel();
  fill(byId("suggestions"), state.model?.questions.map(suggestion));
  if (state.model?.edited) return;
  box.value = state.question;
  [again, method.value] = [box.value ? () => begin(ask, box.value) : null, ""];
  pointAt(null);
  show();
}

function noteChange() {
  const label = byId("with-evidence");
  label.hidden = !state.evidence.length;
  fill(label.lastChild, "Also given ", html("code", {}, given().join(", ")));
  outdated = true;
}

complete(box, suggestNames);
box.onSubmit(() => begin(ask, box.value));
box.onInput(() => {
  checking.cancel();
  pointAt(null);
  update({ question: box.value });
  checkSoon();
});
byId("ask").addEventListener("click", () => begin(ask, box.value));
byId("compare").addEventListener("click", () => begin(compare, box.value));
method.addEventListener("change", () => begin(ask, box.value));
for (const toggle of [exact, useEvidence]) toggle.addEventListener("change", () => again?.());

watch(["model"], reset);
watch(["model", "evidence"], noteChange);
watch(["model", "evidence", "view"], () => state.view === "question" && outdated && again?.());
