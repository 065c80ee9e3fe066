// The server as the page sees it: whether it answers, and the key that it wants.

import { $, status } from "./status.js";

// Together they are under 3 s, in which the status must be true.
const PROBE_PAUSE_MS = 600, PROBE_TIMEOUT_MS = 1800;
const RETRY_MS = 1000, MOST_BREAKS = 3;
const GONE = ["Reconnecting", "The connection to the server was lost. Trying again; what was measured so far is kept."];
export const SILENT = ["Not answering", "The server is not answering. Waiting for it; what was measured so far is kept."];

/** Its event `back` says that it answers again, or has been given another key. */
export class Server extends EventTarget {
  #heardAt = 0;
  #down = false;
  #checking;
  fields; // that the page asks for, once it knows what the model has

  constructor(client) {
    super();
    this.client = client;
    $("key-form").onsubmit = (event) => {
      event.preventDefault();
      client.apiKey = $("key").value.trim();
      this.dispatchEvent(new Event("back"));
      this.check();
    };
    this.#probeForever();
  }

  /** Any sign of life counts, since a probe may be stuck behind an upload. */
  heard() {
    this.#heardAt = performance.now();
    this.#report();
  }

  /** Asks for the key if the server does not take this one. */
  check() {
    this.#checking ??= this.patiently(() => this.client.models()).catch(() => {}).finally(() => (this.#checking = null));
  }

  /** Calls `work` again after waiting for a key, or for a server that is gone or full. */
  async patiently(work, signal = new AbortController().signal) {
    for (let breaks = 0; ; ) {
      const key = this.client.apiKey;
      try {
        const outcome = await work();
        this.#lock(false);
        return outcome;
      } catch (error) {
        signal.throwIfAborted();
        if (error.status === 401) {
          if (key !== this.client.apiKey) continue;
          this.#lock(true);
          await next(this, "back", signal);
        } else if (["unreachable", "timeout"].includes(error.code) || error.status > 501) {
          // A server that is well may break off the same work every time.
          if (!error.status && !this.#down && ++breaks > MOST_BREAKS) throw error;
          if (error.status) status.trouble("work", "Waiting", error.message);
          await next(AbortSignal.timeout(RETRY_MS), "abort", signal).finally(() => status.trouble("work"));
        } else {
          if (error.status) this.#lock(false);
          throw error;
        }
      }
    }
  }

  #lock(locked) {
    status.trouble("key", locked && "Locked", this.client.apiKey && "That key is wrong. Check it, and try again.");
    $("key-form").hidden = !locked;
    if (locked) $("key").select();
  }

  async #probeForever() {
    for (;;) {
      const began = performance.now();
      const trouble = await fetch("healthz", { signal: AbortSignal.timeout(PROBE_TIMEOUT_MS), cache: "no-store" }).then(
        (reply) => (reply.ok ? undefined : GONE),
        (error) => (error.name === "TimeoutError" ? SILENT : GONE),
      );
      if (trouble !== SILENT || this.#heardAt < performance.now() - PROBE_TIMEOUT_MS) this.#report(trouble);
      if (performance.now() - began < PROBE_TIMEOUT_MS) await new Promise((resume) => setTimeout(resume, PROBE_PAUSE_MS));
    }
  }

  #report(trouble) {
    const back = this.#down && !trouble;
    this.#down = Boolean(trouble);
    status.trouble("server", ...(trouble ?? []));
    if (back) this.dispatchEvent(new Event("back"));
  }
}

/** Resolves at the target's next such event, unless `signal` aborts first. */
export function next(target, type, signal) {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    target.addEventListener(type, resolve, { once: true, signal });
    signal.addEventListener("abort", () => reject(signal.reason), { once: true });
  });
}
