/** Edits, made one after another. The server writes the new text, which replaces the open one as one step of Undo. */
import { Refusal, callModel } from "../core/api.js";
import { state, update } from "../core/store.js";
import { replaceText, whenRead } from "../core/workspace.js";
import { report } from "./outcome.js";

let queue = Promise.resolve();

/** The server rewords the typed findings that it was `sent`; those that clicks made follow a renaming here. */
function evidenceAfter({ variable, name: newName, states }, sent, given) {
  const named = (name) => (name === variable && newName) || name;
  return state.work.evidence.flatMap(({ text, about, name, is, not }) => {
    const now = sent.includes(text) ? given[sent.indexOf(text)] : text;
    if (text) return now ? { text: now, about: named(about) } : [];
    const label = (old) => (name === variable && new Map(Object.entries(states ?? {})).get(old)) || old;
    return not ? { name: named(name), not: not.map(label) } : { name: named(name), is: label(is) };
  });
}

async function make(action, body, selected) {
  const sent = state.work.evidence.flatMap(({ text }) => text ?? []);
  const reply = await callModel(action, { ...body, given: sent });
  if (!reply.text) return reply;
  const evidence = evidenceAfter(action === "renamed" ? body : {}, sent, reply.given);
  replaceText(reply.text, { format: reply.format, evidence });
  report(reply.notices);
  if (selected !== undefined) update({ selected });
  await whenRead();
  return reply;
}

/**
 * The server's reply once the new model is on show, or else null. `body` may be a function, which is called when the
 * edit's turn comes. `selected` is the variable to choose afterwards, and `around` is handed the edit to run.
 */
export function edit(action, body, { selected, around = (change) => change() } = {}) {
  const { opening } = state;
  const change = () => make(action, typeof body === "function" ? body() : body, selected);
  const refused = (error) => {
    (error instanceof Refusal ? report : reportError)(error);
    return null;
  };
  return (queue = queue.then(whenRead).then(() => (state.opening === opening ? around(change) : null)).catch(refused));
}
