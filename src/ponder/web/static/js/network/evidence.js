/**
 * The findings. One made by clicking is `{name, is}` or `{name, not: [...]}`, with states by label;
 * a typed one is `{text}`.
 */
import { callModel } from "../core/api.js";
import { Lane } from "../core/lane.js";
import { state, update, watch } from "../core/store.js";

const lane = new Lane();
let wanted = {}; // the last request

export const findingOn = (name) => state.evidence.find((finding) => finding.name === name);

export function textOf(finding) {
  if (finding.text) return finding.text;
  const { written, states, written_states: writtenStates, role } = state.model.byName.get(finding.name);
  const write = (label) => writtenStates[states.indexOf(label)];
  if (finding.not?.length > 1) return `${written} not in {${finding.not.map(write).join(", ")}}`;
  if (finding.not) return `${written} != ${write(finding.not[0])}`;
  return role === "choice" ? `do(${written} = ${write(finding.is)})` : `${written} = ${write(finding.is)}`;
}

export const given = () => state.evidence.map(textOf);

/** The findings that still make sense in a model that was edited. */
export function fitting(evidence, model) {
  const fits = ({ name, is, not = [is] }) => not.every((label) => model.byName.get(name)?.states.includes(label));
  return evidence.filter((finding) => finding.text || fits(finding));
}

function replace(name, finding) {
  const others = state.evidence.filter((other) => other.name !== name && other.about !== name);
  update({ evidence: finding ? [...others, { name, ...finding }] : others, selected: name });
}

export const retract = (name) => replace(name, null);

export function toggleObserved(name, label) {
  replace(name, findingOn(name)?.is === label ? null : { is: label });
}

export function toggleRuledOut(name, label) {
  const before = findingOn(name)?.not ?? [];
  const not = before.includes(label) ? before.filter((other) => other !== label) : [...before, label];
  replace(name, not.length ? { not } : null);
}

/** A proposition goes from unknown to true to false; anything else through its states. */
export function cycle(name) {
  const { states, true_state: first } = state.model.byName.get(name);
  const order = first === null ? states : [first, ...states.filter((label) => label !== first)];
  const next = order[order.indexOf(findingOn(name)?.is) + 1];
  replace(name, next === undefined ? null : { is: next });
}

/** Beside an answer, the bars are those of its premise. */
export const followsQuestion = () => state.view === "question" && state.premise !== null;

function refresh() {
  if (!state.model) return lane.cancel();
  const body = { given: followsQuestion() ? state.premise : given() };
  if (wanted.model === state.model && wanted.json === JSON.stringify(body)) return;
  wanted = { model: state.model, json: JSON.stringify(body) };
  lane.run(
    (signal) => callModel("marginals", body, signal),
    (reply) => {
      const [marginals, faces] = [reply.marginals, reply.faces].map((part) => new Map(Object.entries(part)));
      update({ readings: { ...reply, marginals, faces }, conflict: null });
    },
    (error) => {
      wanted = {};
      update({ readings: null, conflict: error });
    },
  );
}

watch(["model", "evidence", "premise", "view"], refresh);
