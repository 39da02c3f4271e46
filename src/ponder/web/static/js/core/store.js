/** What the views share. Values are replaced, never changed in place. */
export const state = {
  view: "network",
  model: null, // the server's description, with `byName` added
  functions: [], // the words that a question may have before a bracket
  fault: null, // the error in the text being edited
  evidence: [],
  readings: null, // the reply to `marginals`
  conflict: null, // the error, while the evidence cannot be used
  selected: null,
  question: "",
  premise: null, // the findings of the answer on show
  ignored: [], // by the derivation on show
  origin: null, // where the model came from; see model/library.js
};

const watchers = [];

export function watch(keys, react) {
  watchers.push({ keys, react });
}

export function update(changes) {
  const changed = Object.keys(changes).filter((key) => state[key] !== changes[key]);
  Object.assign(state, changes);
  for (const { keys, react } of watchers) if (keys.some((key) => changed.includes(key))) react();
}
