/** Which of the open model's names fit what has been typed. */
import { state } from "./store.js";

const MOST_OFFERS = 40;
const SHORTEST_START = 2;
const LOOK_BACK = 400;
const NAME = "`(?:[^`\\\\]|\\\\.)*`|[\\p{L}\\p{N}_]+(?:\\[[^\\[\\]]*\\])?";
const PART_OF_STATE = '"[^"]*|[\\p{L}\\p{N}_.]*';
const AFTER_NAME = new RegExp(`(${NAME})(?:\\s*(?:==?|!=|≠)|\\s+(?:not\\s+)?in\\s*\\{(?:[^{}]*,)?)\\s*(${PART_OF_STATE})$`, "u");
const PART_OF_NAME = /(?:[\p{L}_][\p{L}\p{N}_]*(?:\[[^[\]]*)?)?$/u;
const WORDS = new Set("p e and or not in implies do count east west north south of if else".split(" "));

/** The best first: the same, then those that start with the text, then those that hold it anywhere. */
export function matching(items, typed, wordsOf) {
  const wanted = typed.toLowerCase();
  const groups = [[], [], []];
  for (const item of items) {
    const words = wordsOf(item).toLowerCase();
    if (words.includes(wanted)) groups[words === wanted ? 0 : words.startsWith(wanted) ? 1 : 2].push(item);
  }
  return groups.flat().slice(0, MOST_OFFERS);
}

export const offerOf = (variable) => ({
  name: variable.name,
  text: variable.written,
  detail: variable.label || variable.states.slice(0, 6).join(", "),
});

function variableWritten(text) {
  const { variables } = state.model;
  const tight = text.startsWith("`") ? text : text.replaceAll(" ", "");
  const same = variables.find((variable) => variable.written === tight);
  return same ?? variables.find((variable) => variable.written.toLowerCase() === tight.toLowerCase());
}

function stateOffers(recent) {
  const [, name, typed] = recent.match(AFTER_NAME) ?? [];
  const variable = name && variableWritten(name);
  if (!variable) return null;
  const all = variable.states.map((label, index) => ({ label, text: variable.written_states[index] }));
  return { typed, offers: matching(all, typed.replace(/^"/, ""), (offer) => offer.label) };
}

function functionOffers(typed) {
  const fits = (word) => typed.length >= SHORTEST_START && word.toLowerCase().startsWith(typed.toLowerCase());
  return state.server.functions.filter(fits).map((word) => ({ text: `${word}(`, detail: "function" }));
}

function nameOffers(recent, forced) {
  const quoting = recent.split("`").length % 2 === 0;
  const typed = quoting ? recent.slice(recent.lastIndexOf("`")) : recent.match(PART_OF_NAME)[0];
  if (!forced && (!typed || WORDS.has(typed.toLowerCase()))) return { typed, offers: [] };
  const wanted = quoting ? typed.slice(1) : typed.replaceAll(" ", "");
  const names = matching(state.model.variables, wanted, (variable) => variable.name).map(offerOf);
  return { typed, offers: [...names, ...functionOffers(typed)] };
}

/** States after `X =` or within `X in {`, and variables and functions anywhere else. Nothing once the word is whole. */
export function suggestNames(before, forced) {
  if (!state.model) return { start: 0, offers: [] };
  const recent = before.slice(-LOOK_BACK);
  const { typed, offers } = stateOffers(recent) ?? nameOffers(recent, forced);
  const whole = !forced && offers.some((offer) => offer.text === typed);
  return { start: before.length - typed.length, offers: whole ? [] : offers };
}
