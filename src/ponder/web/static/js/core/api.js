import { state } from "./store.js";

/** A refusal by the server, with the fields of its JSON. */
export class Refusal extends Error {
  constructor({ error, ...details }) {
    super(error);
    Object.assign(this, details);
  }
}

/** GET without a body, else POST: a Blob as it is, anything else as JSON. */
export async function call(path, body, signal) {
  const type = body instanceof Blob ? "application/octet-stream" : "application/json";
  const sent = { method: "POST", headers: { "content-type": type }, body: body instanceof Blob ? body : JSON.stringify(body) };
  let response, reply;
  try {
    response = await fetch(`api/${path}`, { signal, ...(body && sent) });
    reply = await response.json();
  } catch {
    if (signal?.aborted) throw new Refusal({ error: "stopped", type: "Stopped" });
    throw new Refusal({ error: "the server does not answer", hint: "Is ponder serve still running?" });
  }
  if (!response.ok) throw new Refusal(reply);
  return reply;
}

/** Ask about the open model, and send it again if the server has restarted or forgotten it. */
export async function callModel(action, body, signal) {
  const { id, resend } = state.model;
  const attempt = () => call(`models/${id}/${action}`, body, signal);
  return attempt().catch(async (error) => {
    if (error.type !== "UnknownModel") throw error;
    await resend(signal);
    return attempt();
  });
}
