// A client for the mien face-analysis service. One module, with no dependencies.

const PASSING = [429, 502, 503, 504];
const IDLE = 1001, POLICY_VIOLATION = 1008, TOO_LARGE = 1009;
const PIECE_BYTES = 1_000_000;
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
  constructor(url = location.origin, { apiKey, timeout = 30, retries = 5, maxFrameBytes = 16_000_000 } = {}) {
    Object.assign(this, { url: String(url).replace(/\/$/, ""), apiKey, timeout, retries, maxFrameBytes });
  }

  async analyze(image, options, control) {
    return (await this.call("analyze", options, image, control)).json();
  }

  /** A result for each image, in order. A bad image gets a MienError in its place. */
  async analyzeBatch(images, options) {
    const { results } = await (await this.call("analyze/batch", options, form(images))).json();
    return results.map((result) => (result.code ? new MienError(result) : result));
  }

  /** A PNG Blob. `options.view` is `overlay`, `synthesis` or `avatar`. */
  async render(image, options) {
    return (await this.call("render", options, image)).blob();
  }

  /** A PNG Blob of the face that has these appearance coefficients. */
  async synthesize(coefficients, options) {
    return (await this.call("synthesize", options, JSON.stringify({ coefficients }))).blob();
  }

  async compare(first, second, options) {
    return (await this.call("compare", options, form([first, second]))).json();
  }

  /** A result for each frame of a recording, as they come, and then the summary. Damage throws after that. */
  async *analyzeVideo(video, options, { signal = new AbortController().signal, onUpload } = {}) {
    const { body } = await this.call("video", options, video, { signal, onUpload });
    const reader = body.pipeThrough(new TextDecoderStream()).getReader();
    const read = () => reader.read().catch(() => Promise.reject(signal.reason ?? unreachable()));
    try {
      for (let part, rest = ""; !(part = await read()).done; ) {
        const lines = (rest + part.value).split("\n");
        rest = lines.pop();
        for (const message of lines.map((line) => JSON.parse(line))) {
          if (message.type === "error") throw new MienError(message);
          yield message;
        }
      }
    } finally {
      reader.cancel().catch(() => {});
    }
  }

  /** A Blob of a meeting's report, from its `summary`, `notes` and `title`. `options.format` is `html` or `csv`. */
  async report(meeting, options) {
    return (await this.call("report", options, JSON.stringify(meeting))).blob();
  }

  async models() {
    return (await (await this.call("models")).json()).models;
  }

  stream(options) {
    return new Stream(this, address(this.url, "stream", { ...options, checkpoints: true }).replace(/^http/, "ws"), options?.input);
  }

  /**
   * Any route under `/v1`. Resolves to a Response. With a `signal` of the caller's own, it may take any time.
   * `onUpload` is told the share of the body that has been sent; the reply must then be text, and is held in memory.
   */
  async call(route, options, body, control = {}) {
    for (let attempt = 0; ; attempt++) {
      try {
        return await this.#attempt(address(this.url, route, options), body, control);
      } catch (error) {
        if (attempt >= this.retries || control.signal?.aborted || (error.status && !PASSING.includes(error.status))) throw error;
        await new Promise((resume) => setTimeout(resume, 1000 * (error.retryAfter + pause(attempt))));
      }
    }
  }

  async #attempt(url, body, { signal: own, onUpload }) {
    const headers = this.apiKey ? { Authorization: `Bearer ${this.apiKey}` } : {};
    const signal = own ?? AbortSignal.timeout(1000 * this.timeout);
    const request = { method: body ? "POST" : "GET", body, headers, signal };
    const reply = await (onUpload ? upload(url, request, onUpload) : fetch(url, request)).catch(() => {
      own?.throwIfAborted();
      if (signal.aborted) throw new MienError({ code: "timeout", detail: "The server did not answer in time." });
      throw unreachable();
    });
    if (reply.ok) return reply;
    const fromProxy = { code: "http_error", status: reply.status, detail: `The answer was HTTP ${reply.status}.` };
    const problem = await reply.json().catch(() => ({}));
    throw new MienError({ ...fromProxy, ...problem }, Number(reply.headers.get("Retry-After")) || 0);
  }
}

/**
 * Connects again until it is closed. Its events carry their data in `detail`: `open`, `result` (with `lag_ms`),
 * `summary`, `error`, `lost` (it will try again) and `close` (it will not). A new connection goes on with the
 * people, totals and clock of the last one.
 */
export class Stream extends EventTarget {
  #client; #url; #input; #socket; #timer; #silence; #silentSince; #checkpoint; #savedAt; #heardAt;
  #sent = 0;
  #answered = 0;
  #sentAt = new Map();
  #outbox = Promise.resolve();
  #failures = 0;

  constructor(client, url, input = "image") {
    super();
    this.#client = client;
    this.#url = url;
    this.#input = input;
    this.#connect();
  }

  /** Whether the server is keeping up. A live source of pictures skips frames while it is false. */
  get ready() {
    return this.#open && this.#sentAt.size < MOST_IN_FLIGHT && this.#socket.bufferedAmount < PIECE_BYTES;
  }

  /** For how many seconds a picture has been waiting, with no word from the server. */
  get silence() {
    return this.#sentAt.size ? (performance.now() - this.#silentSince) / 1000 : 0;
  }

  /**
   * Sends a frame or a piece, without waiting for its answers. `about` may give its `time`, and a raw frame's `width`
   * and `height`. False if there is no connection just now. Throws if it is too large, and the stream goes on.
   */
  send(data, about) {
    if (!this.#open) return false;
    const blob = new Blob([data]);
    if (this.#input === "container") {
      for (let start = 0; start < blob.size; start += PIECE_BYTES) this.#post(blob.slice(start, start + PIECE_BYTES));
      return true;
    }
    if ((about ? (4 * blob.size) / 3 + 200 : blob.size) > this.#client.maxFrameBytes) throw tooLarge();
    if (this.#input === "image" || this.#input === "i420") {
      if (!this.#sentAt.size) this.#awaitAnswer();
      this.#sentAt.set(this.#sent++, performance.now());
    }
    this.#post(about ? dataUri(blob).then((image) => JSON.stringify({ ...about, type: "frame", image })) : blob);
    return true;
  }

  /** Asks for a `summary` event. */
  summary() {
    this.#post('{"type": "summary"}');
  }

  /** Asks for the results of the frames that the decoder still holds, and then for a `summary` event. False as for `send`. */
  end() {
    this.#post('{"type": "end"}');
    return this.#open;
  }

  reset() {
    this.#checkpoint = undefined;
    this.#post('{"type": "reset"}');
  }

  /** Cuts short the pause after a lost connection, as when the key has been changed. */
  retry() {
    if (!this.#timer) return;
    this.#drop();
    this.#connect();
  }

  close() {
    this.#drop();
    this.#emit("close");
  }

  get #open() {
    return this.#socket?.readyState === WebSocket.OPEN;
  }

  /** In order, though a message may still be in the making. */
  #post(message) {
    const socket = this.#socket;
    if (!this.#open) return;
    const sent = this.#outbox.then(async () => socket.send(await message));
    this.#outbox = sent.catch((error) => this.#emit("error", error));
  }

  #connect() {
    this.#timer = undefined;
    // A browser cannot set a WebSocket's headers, and URLs get logged, so the key travels as a subprotocol.
    const key = this.#client.apiKey;
    const protocols = key ? ["mien", `bearer.${urlSafeBase64(key)}`] : [];
    this.#socket = Object.assign(new WebSocket(this.#url, protocols), {
      onopen: () => this.#resume(),
      onmessage: ({ data }) => this.#receive(JSON.parse(data)),
      onclose: ({ code }) => {
        if (code === IDLE) return this.#drop(), this.#connect(); // nothing is wrong, and nothing was lost
        if (code === TOO_LARGE) this.#emit("error", tooLarge());
        if (code !== POLICY_VIOLATION) return this.#lose();
        if (!this.#checkpoint) return this.close();
        this.#checkpoint = undefined; // it may be what was refused
        this.#lose();
      },
    });
  }

  #resume() {
    const frame = (this.#sent = this.#answered = this.#checkpoint ? this.#answered : 0);
    const after = (performance.now() - this.#savedAt) / 1000;
    if (this.#checkpoint) this.#post(JSON.stringify({ ...this.#checkpoint, type: "resume", frame, after }));
    this.#emit("open", { resumed: Boolean(this.#checkpoint) });
  }

  /** It names everybody, but holds only those who have changed. */
  #keep(checkpoint) {
    const people = Object.entries(checkpoint.people).map(([track, saved]) => [track, saved ?? this.#checkpoint?.people[track]]);
    this.#checkpoint = { ...checkpoint, people: Object.fromEntries(people) };
    this.#savedAt = this.#heardAt; // it is of the last frame, however much later it comes
  }

  #receive(message) {
    if (message.type === "checkpoint") return this.#keep(message);
    if (message.frame != null) [this.#answered, this.#heardAt] = [message.frame + 1, performance.now()];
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
    this.#silentSince = performance.now();
    this.#silence = setTimeout(() => this.#lose(), 1000 * this.#client.timeout);
  }

  #lose() {
    this.#drop();
    this.#timer = setTimeout(() => this.#connect(), 1000 * pause(this.#failures++));
    this.#emit("lost");
  }

  #drop() {
    this.#timer = clearTimeout(this.#timer);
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

/** As `fetch`, which cannot tell how far an upload has come. */
function upload(url, { body, headers, signal }, onUpload) {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const request = new XMLHttpRequest();
    let sink, given = 0;
    const reply = new ReadableStream({ start: (controller) => void (sink = controller), cancel: () => request.abort() });
    const pass = () => {
      const text = request.responseText;
      sink.enqueue(new TextEncoder().encode(text.slice(given)));
      given = text.length;
    };
    request.upload.onprogress = ({ loaded, total }) => onUpload(loaded / total);
    request.onreadystatechange = () => {
      if (request.readyState !== request.HEADERS_RECEIVED) return;
      resolve(new Response(reply, { status: request.status, headers: { "Retry-After": request.getResponseHeader("Retry-After") } }));
    };
    request.onprogress = pass;
    request.onload = () => (pass(), sink.close());
    request.onerror = request.onabort = () => (reject(), sink.error(signal.reason ?? unreachable()));
    signal.addEventListener("abort", () => request.abort());
    request.open("POST", url);
    for (const header of Object.entries(headers)) request.setRequestHeader(...header);
    onUpload(0);
    request.send(body);
  });
}

function unreachable() {
  return new MienError({ code: "unreachable", detail: "The server cannot be reached." });
}

function tooLarge() {
  return new MienError({ code: "too_large", status: 413, detail: "The frame is too large. Send a smaller one." });
}

function dataUri(blob) {
  return new Promise((resolve, reject) => {
    const reader = Object.assign(new FileReader(), { onload: () => resolve(reader.result), onerror: reject });
    reader.readAsDataURL(blob);
  });
}

function address(url, route, options = {}) {
  const query = String(new URLSearchParams(Object.entries(options).filter(([, value]) => value != null)));
  return `${url}/v1/${route}${query && "?"}${query}`;
}

function form(images) {
  const body = new FormData();
  for (const image of images) body.append("file", new Blob([image]), image.name ?? "image");
  return body;
}

function urlSafeBase64(text) {
  const digits = btoa(String.fromCharCode(...new TextEncoder().encode(text)));
  return digits.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}
