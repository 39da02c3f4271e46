import { callModel } from "../core/api.js";
import { complete } from "../core/completion.js";
import { Computed } from "../core/computed.js";
import { byId, fill, html, problem, waiting } from "../core/dom.js";
import { Editor } from "../core/editor.js";
import { suggestNames } from "../core/names.js";
import { counted } from "../core/numbers.js";
import { state, update, watch } from "../core/store.js";
import { keepQuestion } from "../core/workspace.js";
import { given } from "../network/evidence.js";
import { headline, working } from "./answer.js";
import { comparison } from "./comparison.js";

const TYPING_PAUSE = 700;
const NO_ANSWER = { premise: null, ignored: [] };
const [result, method, exact] = [byId("answer"), byId("method"), byId("exact")];
const useEvidence = byId("with-evidence").querySelector("input");
const box = new Editor(byId("question-box"), { label: "Question", placeholder: "P(conclusion | premise)" });

let [submitted, job] = [null, ask]; // the text that was last asked, and how

function pointAt(error) {
  box.mark(error?.place);
  fill(byId("question-problem"), error?.place && problem(error));
}

/** What `ask` and `compare` give: the `parts` to show, and what they mean for the drawing. */
const outcome = (reply, ...parts) => ({ parts, premise: reply.given, ignored: reply.derivation?.ignored ?? [] });

function explained(answer) {
  const { ignored } = answer.derivation;
  const note = ignored.length && `It ignores ${counted(ignored.length, "variable")}, faded in the drawing.`;
  return outcome(answer, headline(answer), working(answer, note));
}

/** The plain answer comes first, since finding a good derivation can take much longer. */
async function ask(request, signal, showEarly) {
  const explain = () => callModel("ask", { ...request, explain: true }, signal).then(explained);
  if (request.method) return explain();
  const answer = await callModel("ask", request, signal);
  showEarly(outcome(answer, headline(answer), waiting("Finding a derivation…")));
  return explain().catch((error) => outcome(answer, headline(answer), problem({ ...error, message: `No derivation: ${error.message}` })));
}

async function compare({ method: _, ...request }, signal, showEarly) {
  const choose = (name) => {
    method.value = name;
    submit(ask);
  };
  showEarly({ ...NO_ANSWER, parts: waiting("Trying every method…") });
  const reply = await callModel("compare", request, signal);
  return outcome(reply, comparison(reply, choose));
}

function reset() {
  box.value = submitted = state.work.question;
  [job, method.value] = [ask, ""];
  fill(result);
}
watch(["opening"], reset); // before the answer is worked out, so that it is never the last model's question

const answer = new Computed({
  inputs: () => ({ question: box.value, given: useEvidence.checked ? given() : [], exact: exact.checked, method: method.value || null }),
  when: () => state.view === "question" && box.value === submitted && submitted.trim() !== "",
  compute: (...request) => job(...request),
  outdate() {
    pointAt(null);
    update(NO_ANSWER);
  },
  show({ parts, premise, ignored }) {
    fill(result, parts);
    update({ premise, ignored });
  },
  fail(error) {
    pointAt(error);
    fill(result, !error.place && problem(error));
  },
  elements: [result],
});

const spelling = new Computed({
  inputs: () => ({ question: box.value, submitted }),
  when: () => box.value !== submitted && box.value.trim() !== "" && box.input.ariaExpanded !== "true",
  pause: () => TYPING_PAUSE,
  compute: ({ question }, signal) => callModel("parse", { question }, signal),
  show: () => pointAt(null),
  fail: pointAt,
});

function submit(chosenJob) {
  if (!box.value.trim()) return box.input.focus();
  [submitted, job] = [box.value, chosenJob];
  answer.again();
  spelling.refresh();
  keepQuestion(box.value);
}

function suggestion(question) {
  const onclick = () => {
    box.value = question;
    submit(ask);
  };
  return html("li", {}, html("button", { onclick }, question));
}

function showEvidence() {
  const label = byId("with-evidence");
  label.hidden = !given().length;
  fill(label.lastChild, "Also given ", html("code", {}, given().join(", ")));
}

complete(box, suggestNames);
box.onSubmit(() => submit(ask));
box.onInput(() => {
  for (const computed of [answer, spelling]) computed.refresh();
  keepQuestion(box.value);
});
byId("ask").addEventListener("click", () => submit(ask));
byId("compare").addEventListener("click", () => submit(compare));
method.addEventListener("change", () => submit(ask));
for (const toggle of [exact, useEvidence]) toggle.addEventListener("change", () => submit(job));
watch(["model"], () => fill(byId("suggestions"), state.model?.questions.map(suggestion)));
watch(["model", "work"], showEvidence);
