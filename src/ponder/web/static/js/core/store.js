/** What the views share. Values are replaced, never changed in place. */
export const state = {
  // Only core/works.js and core/workspace.js set these.
  works: new Map(), // every example, file and draft, by id
  unkept: [], // the ids of those that the browser refused to store
  work: null, // the one that is open
  opening: 0, // how many times a model has been opened
  gesture: null, // the typing or dragging that made the last change

  // Worked out from the open work.
  readEdition: null, // the edition of its text that gave `fault`, or else `model`
  model: null, // the server's description of the last edition without a fault, with `byName` added
  fault: null, // why the text could not be read
  readings: null, // the reply to `marginals`
  conflict: null, // why there are no readings
  premise: null, // the findings of the answer on show
  ignored: [], // by the derivation on show

  view: "network",
  viewSuitsModel: false, // whether the model being opened decides the view
  selected: null,
  server: null, // the reply to `start`
  offline: false,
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

/** Whether `model` or `fault` is that of the text as it stands. */
export const isRead = () => state.readEdition === state.work.edition;
