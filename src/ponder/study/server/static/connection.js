// Talks to the server. A rating waits in the browser's storage until the server has acknowledged it.

import * as storage from "./storage.js";

const FIRST_WAIT_MS = 250;
const LONGEST_WAIT_MS = 4000;
const TIMEOUT_MS = 20000;
const UNKNOWN_SECRET = 401;
const REFUSALS = [UNKNOWN_SECRET, 409, 413, 422];

// The server understood and said no, so asking again would not help.
class Refusal extends Error {
  constructor(status, { error, reason }) {
    super(error);
    Object.assign(this, { status, reason });
  }
}

function newSecret() {
  const bytes = crypto.getRandomValues(new Uint8Array(24));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

export class Connection {
  // Called when this tab's ponds are no longer the participant's next ones, with any error that ends the study.
  onOvertaken = () => {};
  #recruitment;
  #id;
  #secret;
  #showOffline;
  #sending = Promise.resolve();

  constructor(recruitment, showOffline) {
    storage.migrate();
    this.#recruitment = recruitment;
    this.#id = recruitment.recruitment_id ?? "";
    // An id that was left empty is a broken link, and no claim on the secret of someone who had no id.
    this.#secret = recruitment.recruitment_id === "" ? undefined : storage.secretOf(this.#id);
    this.#showOffline = showOffline;
    storage.watchOtherTabs((secret) => secret === this.#secret && this.onOvertaken());
  }

  // The participant's state, or null for someone who has yet to consent.
  async resume() {
    await this.flush();
    if (!this.#secret) return null;
    try {
      return await this.#call("state");
    } catch (refusal) {
      if (refusal.status !== UNKNOWN_SECRET) throw refusal;
      return null;
    }
  }

  // Throws if consent would be refused. The request holds only the link's ids, so a malformed one is a bad link.
  async checkAdmission() {
    try {
      await this.#call("admission", this.#recruitment);
    } catch (refusal) {
      refusal.reason ??= "no_id";
      throw refusal;
    }
  }

  // The secret is saved before it is sent, so that a lost reply cannot lock the participant out.
  consent() {
    const latest = storage.secretOf(this.#id);
    const begunInOtherTab = this.#id && latest && latest !== this.#secret;
    this.#secret = begunInOtherTab ? latest : newSecret();
    storage.keepSecret(this.#id, this.#secret);
    return this.#call("consent", this.#recruitment);
  }

  forgetParticipant() {
    if (storage.secretOf(this.#id) === this.#secret) storage.forgetSecret(this.#id);
  }

  answerComprehension(attempt, choices) {
    return this.#call("comprehension", { attempt, choices });
  }

  respond(rating) {
    if (storage.queuedRatings(this.#secret).some(({ number }) => number === rating.number)) {
      this.onOvertaken();
    } else {
      storage.queueRating(this.#secret, rating);
      this.flush();
    }
  }

  // Sends the ratings of everyone who has used this browser, since they may never come back to it.
  flush() {
    this.#sending = this.#sending.then(async () => {
      for (const secret of storage.secretsWithRatings()) await this.#sendQueue(secret);
    });
    return this.#sending;
  }

  async #sendQueue(secret) {
    for (const rating of storage.queuedRatings(secret)) {
      try {
        await this.#call("responses", rating, secret);
      } catch (refusal) {
        const isUnknown = refusal.status === UNKNOWN_SECRET;
        if (secret === this.#secret) this.onOvertaken(isUnknown ? refusal : null);
        // The ratings are kept, in case the database that knows this participant comes back.
        if (isUnknown) return;
      }
      storage.dropRating(secret, rating);
    }
  }

  async #call(path, body, secret = this.#secret) {
    for (let wait = FIRST_WAIT_MS; ; wait = Math.min(2 * wait, LONGEST_WAIT_MS)) {
      const reply = await request(path, body, secret);
      this.#showOffline(!reply);
      if (reply?.ok) return reply.content;
      if (reply) throw new Refusal(reply.status, reply.content);
      await new Promise((resolve) => setTimeout(resolve, wait * (0.5 + Math.random())));
    }
  }
}

// The server's reply, or null if the request is worth sending again.
async function request(path, body, secret) {
  try {
    const reply = await fetch(`api/${path}`, {
      method: body ? "POST" : "GET",
      headers: { "content-type": "application/json", ...(secret && { authorization: `Bearer ${secret}` }) },
      body: body && JSON.stringify(body),
      signal: AbortSignal.timeout?.(TIMEOUT_MS),
    });
    if (!reply.ok && !REFUSALS.includes(reply.status)) return null;
    return { ok: reply.ok, status: reply.status, content: await reply.json() };
  } catch {
    return null;
  }
}
