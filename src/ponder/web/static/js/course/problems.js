/** The course's problems, by topic or by a search of their words. A click opens one with its question asked. */
import { call } from "../core/api.js";
import { announce, byId, fill, html, muted, problem } from "../core/dom.js";
import { counted } from "../core/numbers.js";
import { state, watch } from "../core/store.js";
import { keep, newWork } from "../core/works.js";
import { open, replaceEvidence } from "../core/workspace.js";

const [dialog, search, topics, listed] = ["course", "course-search", "topics", "problems"].map(byId);
let [problems, chosen] = [[], null]; // no topic is chosen while all are shown

const plain = (text) => text.normalize("NFD").replace(/[\p{M}'’]/gu, "").toLowerCase();
const comment = (text) => text.replace(/(.{1,60})(?: |$)/g, "# $1\n");

/** The browser keeps the text, so a problem that was opened outlasts any change to the course. */
function openProblem({ title, statement, model, question }) {
  const text = `${comment(title)}${comment(statement)}\n${model.trim()}\n\n${question}\n`;
  const work = newWork("problem", title, title, { text, statement, question, edition: text });
  keep({ ...work, evidence: state.works.get(work.id)?.evidence ?? [] });
  dialog.close();
  announce(null);
  open(work.id, "question");
  replaceEvidence([]); // they would change the answer, and Undo brings them back
}

function show() {
  const words = plain(search.value).split(/\s+/);
  const found = problems.filter(({ topic, title, statement }) => words.every((word) => plain(`${topic} ${title} ${statement}`).includes(word)));
  const within = (name) => found.filter(({ topic }) => name === null || topic === name);
  const names = [...new Set(problems.map(({ topic }) => topic))];
  const choose = (name) => {
    chosen = name;
    show();
    topics.querySelector("[aria-pressed=true]").focus();
  };
  const topic = (name) => {
    const attributes = { "aria-pressed": name === chosen, onclick: () => choose(name) };
    return html("button", attributes, html("span", {}, name ?? "All topics"), html("span", { class: "muted" }, String(within(name).length)));
  };
  const entry = (one) => html("button", { onclick: () => openProblem(one) }, html("b", {}, one.title), html("span", {}, one.statement));
  const group = (name) => within(name).length && [html("h2", {}, name), within(name).map(entry)];
  fill(topics, [null, ...names].map(topic));
  fill(listed, within(chosen).length ? (chosen ? [chosen] : names).map(group) : muted(`No problem ${chosen ? "of this topic " : ""}has those words.`));
  listed.scrollTop = 0;
}

async function browse() {
  dialog.showModal();
  search.focus();
  search.select();
  if (problems.length) return;
  try {
    ({ problems } = await call("course"));
    search.placeholder = `Search ${counted(problems.length, "problem")}`;
    show();
  } catch (error) {
    fill(listed, problem(error));
  }
}

/** A draft made from a problem has no statement, since its numbers may differ. */
function showStatement() {
  const { name, statement } = state.work;
  fill(byId("statement"), statement && [html("h3", {}, name), html("p", {}, statement)]);
}

byId("show-course").addEventListener("click", browse);
search.addEventListener("input", () => {
  chosen = null;
  show();
});
watch(["work"], showStatement);
