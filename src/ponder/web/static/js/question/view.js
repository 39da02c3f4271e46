import { callModel } from "../core/api.js";
import { complete } from "../core/completion.js";
import { Computed } from "../core/computed.js";
import { byId, fill, html, muted, problem, waiting } from "../core/dom.js";
import { Editor } from "../core/editor.js";
import { suggestNames } from "../core/names.js";
import { counted } from "../core/numbers.js";
import { state, update, watch } from "../core/store.js";
import { keepQuestion } from "../core/workspace.js";
import { given } from "../network/evidence.js";
import { headline, undetermined } from "./answer.js";
import { comparison } from "./comparison.js";
import { working } from "./derivation.js";

const TYPING_PAUSE = 700;
const NO_ANSWER = { premise: null, ignored: [] };
const [result, method, exact, symbols] = ["answer", "method", "exact", "symbols"].map(byId);
const useEvidence = byId("with-evidence").querySelector("input");
const box = new Editor(byId("question-box"), { label: "Question", placeholder: "P(conclusion | premise)" });

let [submitted, symbolsSubmitted, job] = [null, "", ask]; // the texts that were last asked, and how

function pointAt(error) {
  box.mark(error?.place);
  fill(byId("question-problem"), error?.place && problem(error));
}

/** What would have happened is no finding, so the bars cannot be given it. */
const asFindings = (texts) => (texts.some((text) => /\S supposing /.test(text)) ? null : texts);

/** What `ask` and `compare` give: the `parts` to show, and what they mean for the drawing. */
const outcome = (reply, ...parts) => ({ parts, premise: asFindings(reply.given), ignored: reply.derivation?.ignored ?? [] });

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
  if (answer.shown?.endsWith("inf")) return outcome(answer, headline(answer)); // its note gives the reason
  showEarly(outcome(answer, headline(answer), waiting("Finding a derivation…")));
  return explain().catch((error) => outcome(answer, headline(answer), problem({ ...error, message: `No derivation: ${error.message}` })));
}

async function compare({ method: _, in_terms_of: __, ...request }, signal, showEarly) {
  const choose = (name) => {
    method.value = name;
    submit(ask);
  };
  showEarly({ ...NO_ANSWER, parts: waiting("Trying every method…") });
  const reply = await callModel("compare", request, signal);
  return outcome(reply, comparison(reply, choose));
}

function showUndetermined(error) {
  const ignored = error.path ? state.model.variables.map(({ name }) => name).filter((name) => !error.path.includes(name)) : [];
  fill(result, undetermined(submitted, error), ignored.length && muted("The variables off that path are faded in the drawing."));
  update({ ignored });
}

function offer() {
  const { questions = [], constants = [] } = state.model ?? {};
  fill(byId("suggestions"), questions.map(suggestion));
  symbols.placeholder = constants.length ? `Constants, such as ${constants.slice(0, 3).join(", ")}` : "A table's entry, such as t = P(x = a | y = b)";
}

function reset() {
  box.value = submitted = state.work.question;
  [job, method.value, symbols.value, symbolsSubmitted] = [ask, "", "", ""];
  fill(result);
}
watch(["opening"], reset); // before the answer is worked out, so that it is never the last model's question

const answer = new Computed({
  inputs: () => ({
    question: box.value,
    given: useEvidence.checked ? given() : [],
    exact: exact.checked,
    method: method.value || null,
    in_terms_of: symbols.value.trim() ? symbols.value.split(";").filter((text) => text.trim()) : null,
  }),
  when: () => state.view === "question" && box.value === submitted && submitted.trim() !== "" && symbols.value === symbolsSubmitted,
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
    if (error.type === "NotIdentifiable") return showUndetermined(error);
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
  [submitted, symbolsSubmitted, job] = [box.value, symbols.value, chosenJob];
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
symbols.addEventListener("input", () => answer.refresh());
symbols.addEventListener("keydown", ({ key }) => key === "Enter" && submit(ask));
watch(["model"], offer);
watch(["model", "work"], showEvidence);
