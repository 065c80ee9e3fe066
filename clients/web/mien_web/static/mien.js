// A client for the mien face-analysis service. One module, with no dependencies.

const PASSING = [429, 502, 503, 504];
const POLICY_VIOLATION = 1008;
const MOST_IN_FLIGHT = 4;

/** `code` is the server's, or `unreachable` or `timeout` with no `status` where it gave no answer. */
export class MienError extends Error {
  constructor({ detail, code, status, frame }, retryAfter = 0) {
    super(detail);
    Object.assign(this, { name: "MienError", detail, code, status, frame, retryAfter });
  }
}

/** Images are Blobs, Files or bytes. Options are the server's, as in `{fields: ["box", "age"]}`. */
export class Client {
  constructor(url = location.origin, { apiKey, timeout = 30, retries = 5 } = {}) {
    Object.assign(this, { url: String(url).replace(/\/$/, ""), apiKey, timeout, retries });
  }

  async analyze(image, options) {
    return (await this.#call("analyze", options, image)).json();
  }

  /** A result for each image, in order. A bad image gets a MienError in its place. */
  async analyzeBatch(images, options) {
    const { results } = await (await this.#call("analyze/batch", options, form(images))).json();
    return results.map((result) => (result.code ? new MienError(result) : result));
  }

  /** A PNG Blob. `options.view` is `overlay`, `synthesis` or `avatar`. */
  async render(image, options) {
    return (await this.#call("render", options, image)).blob();
  }

  /** A PNG Blob of the face that has these appearance coefficients. */
  async synthesize(coefficients, options) {
    return (await this.#call("synthesize", options, JSON.stringify({ coefficients }))).blob();
  }

  async compare(first, second, options) {
    return (await this.#call("compare", options, form([first, second]))).json();
  }

  async models() {
    return (await (await this.#call("models")).json()).models;
  }

  stream(options) {
    return new Stream(this, address(this.url, "stream", options).replace(/^http/, "ws"));
  }

  async #call(route, options, body) {
    for (let attempt = 0; ; attempt++) {
      try {
        return await this.#attempt(address(this.url, route, options), body);
      } catch (error) {
        if (attempt >= this.retries || (error.status && !PASSING.includes(error.status))) throw error;
        await new Promise((resume) => setTimeout(resume, 1000 * (error.retryAfter + pause(attempt))));
      }
    }
  }

  async #attempt(url, body) {
    const headers = this.apiKey ? { Authorization: `Bearer ${this.apiKey}` } : {};
    const signal = AbortSignal.timeout(1000 * this.timeout);
    const reply = await fetch(url, { method: body ? "POST" : "GET", body, headers, signal }).catch(() => {
      if (signal.aborted) throw new MienError({ code: "timeout", detail: "The server did not answer in time." });
      throw new MienError({ code: "unreachable", detail: "The server cannot be reached." });
    });
    if (reply.ok) return reply;
    const fromProxy = { code: "http_error", status: reply.status, detail: `The answer was HTTP ${reply.status}.` };
    const problem = await reply.json().catch(() => ({}));
    throw new MienError({ ...fromProxy, ...problem }, Number(reply.headers.get("Retry-After")) || 0);
  }
}

/**
 * Connects again until it is closed. Its events carry their data in `detail`: `open`, `result` (with `lag_ms`),
 * `summary`, `error`, `lost` (it will try again) and `close` (it will not). Tracks start again at each `open`.
 */
export class Stream extends EventTarget {
  #client; #url; #socket; #timer; #silence; #sent;
  #sentAt = new Map();
  #failures = 0;

  constructor(client, url) {
    super();
    this.#client = client;
    this.#url = url;
    this.#connect();
  }

  /** Whether the server is keeping up. A live source skips frames while it is false. */
  get ready() {
    return this.#open && this.#sentAt.size < MOST_IN_FLIGHT;
  }

  /** Sends an encoded frame. False if there is no connection just now. */
  send(frame) {
    if (!this.#open) return false;
    if (!this.#sentAt.size) this.#awaitAnswer();
    this.#sentAt.set(this.#sent++, performance.now());
    this.#socket.send(frame);
    return true;
  }

  /** Asks for a `summary` event. */
  summary() {
    if (this.#open) this.#socket.send('{"type": "summary"}');
  }

  reset() {
    if (this.#open) this.#socket.send('{"type": "reset"}');
  }

  close() {
    this.#drop();
    this.#emit("close");
  }

  get #open() {
    return this.#socket?.readyState === WebSocket.OPEN;
  }

  #connect() {
    // A browser cannot set a WebSocket's headers, and URLs get logged, so the key travels as a subprotocol.
    const key = this.#client.apiKey;
    const protocols = key ? ["mien", `bearer.${urlSafeBase64(key)}`] : [];
    this.#sent = 0;
    this.#socket = Object.assign(new WebSocket(this.#url, protocols), {
      onopen: () => this.#emit("open"),
      onmessage: ({ data }) => this.#receive(JSON.parse(data)),
      onclose: ({ code }) => (code === POLICY_VIOLATION ? this.close() : this.#lose()),
    });
  }

  #receive(message) {
    const lag_ms = performance.now() - this.#sentAt.get(message.frame);
    for (const frame of this.#sentAt.keys()) if (frame <= (message.frame ?? -1)) this.#sentAt.delete(frame);
    clearTimeout(this.#silence);
    if (this.#sentAt.size) this.#awaitAnswer();
    if (message.type === "error") return this.#emit("error", new MienError(message));
    this.#failures = 0;
    this.#emit(message.type, message.type === "result" ? { ...message, lag_ms } : message);
  }

  /** A connection that died without a word shows only by its silence. */
  #awaitAnswer() {
    this.#silence = setTimeout(() => this.#lose(), 1000 * this.#client.timeout);
  }

  #lose() {
    this.#drop();
    this.#timer = setTimeout(() => this.#connect(), 1000 * pause(this.#failures++));
    this.#emit("lost");
  }

  #drop() {
    clearTimeout(this.#timer);
    clearTimeout(this.#silence);
    this.#sentAt.clear();
    Object.assign(this.#socket, { onopen: null, onmessage: null, onclose: null }).close();
  }

  #emit(type, detail) {
    this.dispatchEvent(new CustomEvent(type, { detail }));
  }
}

/** The random part keeps clients that failed together from coming back together. */
function pause(attempt) {
  return Math.min(0.25 * 2 ** attempt, 8) * (0.5 + Math.random() / 2);
}

function address(url, route, options = {}) {
  const query = String(new URLSearchParams(Object.entries(options).filter(([, value]) => value != null)));
  return `${url}/v1/${route}${query && "?"}${query}`;
}

function form(images) {
  const body = new FormData();
  for (const image of images) body.append("file", new Blob([image]), "image");
  return body;
}

function urlSafeBase64(text) {
  const digits = btoa(String.fromCharCode(...new TextEncoder().encode(text)));
  return digits.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}
