/**
 * The findings. One that a click can make is `{name, is}` or `{name, not: [...]}`, with states by label. Any other
 * is `{text}`, with the name of the variable that it is `about` if there is just one.
 */
import { callModel } from "../core/api.js";
import { Computed } from "../core/computed.js";
import { byId } from "../core/dom.js";
import { state, update } from "../core/store.js";
import { replaceEvidence } from "../core/workspace.js";

/** A finding whose variable or state an edit took away is set aside, and counts again if that comes back. */
export const fits = ({ text, name, is, not = [is] }) =>
  Boolean(text) || not.every((label) => state.model?.byName.get(name)?.states.includes(label));

export const findings = () => state.work.evidence.filter(fits);
export const findingOn = (name) => findings().find((finding) => finding.name === name);

export function textOf(finding) {
  if (finding.text) return finding.text;
  if (!fits(finding)) return finding.not ? `${finding.name} != ${finding.not.join(", ")}` : `${finding.name} = ${finding.is}`;
  const { written, states, written_states: writtenStates, role } = state.model.byName.get(finding.name);
  const write = (label) => writtenStates[states.indexOf(label)];
  if (finding.not?.length > 1) return `${written} not in {${finding.not.map(write).join(", ")}}`;
  if (finding.not) return `${written} != ${write(finding.not[0])}`;
  return role === "choice" ? `do(${written} = ${write(finding.is)})` : `${written} = ${write(finding.is)}`;
}

export const given = () => findings().map(textOf);

/** Put a finding, or none, in place of all that are on this variable alone. */
export function replaceFinding(name, finding) {
  const others = state.work.evidence.filter((other) => other.name !== name && other.about !== name);
  replaceEvidence(finding ? [...others, finding] : others);
  update({ selected: name });
}

export const retract = (name) => replaceFinding(name, null);

export function toggleObserved(name, label) {
  replaceFinding(name, findingOn(name)?.is === label ? null : { name, is: label });
}

export function toggleRuledOut(name, label) {
  const before = findingOn(name)?.not ?? [];
  const not = before.includes(label) ? before.filter((other) => other !== label) : [...before, label];
  replaceFinding(name, not.length ? { name, not } : null);
}

/** A proposition goes from unknown to true to false; anything else through its states. */
export function cycle(name) {
  const { states, true_state: first } = state.model.byName.get(name);
  const order = first === null ? states : [first, ...states.filter((label) => label !== first)];
  const next = order[order.indexOf(findingOn(name)?.is) + 1];
  replaceFinding(name, next === undefined ? null : { name, is: next });
}

/** For a cell, which shows one state: deny a proposition, or rule out the likeliest state of anything else. */
export function toggleDenied(name) {
  const { states, true_state: truth } = state.model.byName.get(name);
  if (truth !== null) return toggleObserved(name, states.find((label) => label !== truth));
  if (findingOn(name)) return retract(name);
  const marginal = state.readings?.marginals.get(name) ?? {};
  toggleRuledOut(name, states.reduce((best, label) => (marginal[label] > marginal[best] ? label : best)));
}

/** Beside an answer, the bars are those of its premise. */
export const followsQuestion = () => state.view === "question" && state.premise !== null;

export const isEstimated = (name) => state.readings?.estimated.includes(name);

new Computed({
  inputs: () => ({ given: followsQuestion() ? state.premise : given() }),
  when: () => state.view !== "pond",
  async compute(inputs, signal) {
    const reply = await callModel("marginals", inputs, signal);
    const [marginals, faces] = [reply.marginals, reply.faces].map((part) => new Map(Object.entries(part)));
    return { ...reply, ...inputs, edition: state.work.edition, marginals, faces };
  },
  show: (readings) => update({ readings, conflict: null }),
  fail: (conflict) => update({ readings: null, conflict }),
  elements: ["network-stage", "evidence-status", "inspector", "movers", "variables"].map(byId),
});
