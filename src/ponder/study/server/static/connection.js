// Talks to the server. A response waits in the browser's storage until the server has acknowledged it.

const FIRST_WAIT_MS = 250;
const LONGEST_WAIT_MS = 4000;
const TIMEOUT_MS = 20000;

// The server understood and said no, so asking again would not help.
export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

function recruitmentFromAddress() {
  const parameters = new URLSearchParams(location.search);
  // Prolific leaves a placeholder such as {{%PROLIFIC_PID%}} in a link that it has not filled in.
  const read = (name) => parameters.get(name)?.trim().replace(/^\{\{.*\}\}$/, "") || null;
  return {
    recruitment_id: read("PROLIFIC_PID") ?? read("participant"),
    study_id: read("STUDY_ID"),
    session_id: read("SESSION_ID"),
  };
}

function newSecret() {
  const bytes = crypto.getRandomValues(new Uint8Array(24));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

export class Connection {
  #recruitment = recruitmentFromAddress();
  #key = `ponder-study ${location.pathname} ${this.#recruitment.recruitment_id ?? ""}`;
  #saved = this.#load() ?? { secret: null, outbox: [] };
  #sending = Promise.resolve();
  #showOffline;

  constructor(showOffline) {
    this.#showOffline = showOffline;
  }

  // The participant's state, or null for someone who has yet to consent.
  async resume() {
    if (!this.#saved.secret) return null;
    try {
      await this.#flush();
      return await this.#call("state");
    } catch (error) {
      if (error.status !== 401) throw error;
      return null;
    }
  }

  // The secret is saved before it is sent, so that a lost reply cannot lock the participant out.
  consent() {
    this.#saved = { secret: this.#load()?.secret ?? this.#saved.secret ?? newSecret(), outbox: [] };
    this.#save();
    return this.#call("consent", this.#recruitment);
  }

  answerComprehension(attempt, choices) {
    return this.#call("comprehension", { attempt, choices });
  }

  respond(rating) {
    this.#saved.outbox.push(rating);
    this.#save();
    return this.#flush();
  }

  #flush() {
    this.#sending = this.#sending.catch(() => {}).then(() => this.#emptyOutbox());
    return this.#sending;
  }

  async #emptyOutbox() {
    const { outbox } = this.#saved;
    while (outbox.length) {
      try {
        await this.#call("responses", outbox[0]);
      } catch (error) {
        // Another tab answered this trial first, and its response stands.
        if (error.status !== 409) throw error;
      }
      outbox.shift();
      this.#save();
    }
  }

  async #call(path, body) {
    for (let wait = FIRST_WAIT_MS; ; wait = Math.min(2 * wait, LONGEST_WAIT_MS)) {
      const reply = await this.#try(path, body);
      this.#showOffline(!reply);
      if (reply?.ok) return reply.content;
      if (reply) throw new Refusal(reply.status, reply.content.error);
      await new Promise((resolve) => setTimeout(resolve, wait * (0.5 + Math.random())));
    }
  }

  // The server's reply, or null if the request is worth sending again.
  async #try(path, body) {
    try {
      const reply = await fetch(`api/${path}`, {
        method: body ? "POST" : "GET",
        headers: { authorization: `Bearer ${this.#saved.secret}`, "content-type": "application/json" },
        body: body && JSON.stringify(body),
        signal: AbortSignal.timeout?.(TIMEOUT_MS),
      });
      if (!reply.ok && ![401, 409, 413, 422].includes(reply.status)) return null;
      return { ok: reply.ok, status: reply.status, content: await reply.json() };
    } catch {
      return null;
    }
  }

  // Where storage is blocked the study still runs, though it cannot outlive the page.
  #load() {
    try {
      return JSON.parse(localStorage.getItem(this.#key));
    } catch {
      return null;
    }
  }

  #save() {
    try {
      localStorage.setItem(this.#key, JSON.stringify(this.#saved));
    } catch (error) {
      console.warn("Progress cannot be kept across a reload.", error);
    }
  }
}
