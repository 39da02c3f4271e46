import { state, update } from "./store.js";
import { fileOf } from "./works.js";

const BYTES = "application/octet-stream";
const descriptions = new Map(); // the last few, by edition
const MOST_DESCRIPTIONS = 3;

/** A refusal by the server, with the fields of its JSON. */
export class Refusal extends Error {
  constructor({ error, ...details }) {
    super(error);
    Object.assign(this, details);
  }
}

/** GET without a body, else POST: a Blob as it is, anything else as JSON. */
export async function call(path, body, signal) {
  const type = body instanceof Blob ? BYTES : "application/json";
  const sent = { method: "POST", headers: { "content-type": type }, body: body instanceof Blob ? body : JSON.stringify(body) };
  let response, reply;
  try {
    response = await fetch(`api/${path}`, { signal, ...(body && sent) });
    reply = await (response.headers.get("content-type") === BYTES ? response.blob() : response.json());
  } catch {
    if (signal?.aborted) throw new Refusal({ error: "Stopped", type: "Stopped" });
  }
  if (!reply || reply.type === "Disconnected") {
    update({ offline: true });
    throw new Refusal({ error: "The server does not answer", type: "Disconnected" });
  }
  if (!response.ok) throw new Refusal(reply);
  return reply;
}

/** Whether the server never got to judge the request. */
export const isInterruption = ({ type }) => ["Disconnected", "Stopped", "Busy", "Failure"].includes(type);

/** What a fault in the model means for anything that is asked of it. */
export function unreadable(fault) {
  if (isInterruption(fault)) return fault;
  const line = fault.place?.line ? ` in line ${fault.place.line}` : "";
  return new Refusal({ error: `The model has an error${line}: ${fault.message}`, hint: fault.hint, type: "Unreadable" });
}

function noted(edition, description) {
  descriptions.set(edition, description);
  if (descriptions.size > MOST_DESCRIPTIONS) descriptions.delete(descriptions.keys().next().value);
  return description;
}

const upload = (name, bytes, signal) => call(`models?name=${encodeURIComponent(name)}`, bytes, signal);

/** A file's edition is the id that the server gives it. */
export async function describeFile(name, bytes, signal) {
  const description = await upload(name, bytes, signal);
  return noted(description.id, description);
}

async function send(work, signal) {
  if (work.kind === "example") return call(`examples/${encodeURIComponent(work.name)}`, {}, signal);
  if (work.text !== null) return upload(`model.${work.format}`, new Blob([work.text]), signal);
  const bytes = await fileOf(work);
  if (!bytes) throw new Refusal({ error: `This browser has no copy of ${work.name}`, hint: "Open the file again." });
  return upload(work.name, bytes, signal);
}

export const describe = async (work, signal) => descriptions.get(work.edition) ?? noted(work.edition, await send(work, signal));

/** Ask about one edition of a work, and send it again if the server has restarted or forgotten it. */
export async function callWork(work, action, body, signal) {
  const attempt = async () => {
    const { id } = await describe(work, signal).catch((fault) => Promise.reject(unreadable(fault)));
    return call(`models/${id}/${action}`, body, signal);
  };
  return attempt().catch((error) => {
    if (error.type !== "UnknownModel") throw error;
    descriptions.delete(work.edition);
    dispatchEvent(new Event("serverforgot"));
    return attempt();
  });
}

/** Ask about the text that is on screen. A reply that comes after the text has changed is refused. */
export async function callModel(action, body, signal) {
  const { work } = state;
  const reply = await callWork(work, action, body, signal);
  if (work.edition !== state.work.edition) throw new Refusal({ error: "The model changed before the reply came", type: "Outdated" });
  return reply;
}
