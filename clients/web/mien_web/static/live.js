// A camera or a shared window, from its first frame to its report.

import { feed } from "./feed.js";
import { makeReport } from "./report.js";
import { next, SILENT } from "./server.js";
import { status } from "./status.js";

const REFRESH_MS = 200, SUMMARY_MS = 500, RATE_WINDOW_MS = 2000, SILENCE_S = 2, LAST_SUMMARY_MS = 3000;
const RESTARTED = "The server came back, but could not go on with these people, as when its model has changed.";

/** Goes on until `signal` aborts. Resolves to a function that shows the report. */
export async function watch(title, media, mirrored, server, stage, signal) {
  status.set("Connecting");
  const video = stage.play(media, mirrored);
  const stream = server.client.stream({ notes: true, fields: server.fields });
  const on = (type, listener) => stream.addEventListener(type, ({ detail }) => listener(detail));
  const meeting = { title, notes: [] };
  const ended = new AbortController();
  let recent = [], askedAt = 0, unanswered = 0, refused;

  // Results ask for the totals, since a hidden tab's timers hardly run.
  on("result", (result) => {
    const at = performance.now();
    meeting.started ??= localTime(new Date());
    meeting.notes.push(...(result.notes ?? []));
    recent = [...recent.filter((each) => each.at > at - RATE_WINDOW_MS), { ...result, at }];
    if (!unanswered && at - askedAt > SUMMARY_MS) {
      [askedAt, unanswered] = [at, 1];
      stream.summary();
    }
    stage.showFrame(result);
    server.heard();
    status.trouble("work");
    status.set("Live", "good");
  });
  on("summary", (summary) => {
    unanswered = Math.max(unanswered - 1, 0);
    meeting.summary = summary;
    stage.timeline.total(summary);
  });
  on("open", ({ resumed }) => {
    unanswered = 0;
    if (resumed || !meeting.started) return;
    meeting.problem = RESTARTED;
    ended.abort();
  });
  on("error", (error) => status.trouble("work", "Waiting", (refused = error).detail));
  on("close", () => ended.abort());
  on("lost", () => {
    recent = [];
    stage.forget();
    status.set("Reconnecting", "bad");
    // A browser hides why a WebSocket was refused, so an ordinary request has to find out about the key.
    server.check();
  });
  server.addEventListener("back", () => stream.retry(), { signal });

  // Text that changed with every frame could not be read.
  const refresher = setInterval(() => {
    if (stream.silence > SILENCE_S) status.trouble("work", ...SILENT);
    stage.refresh(recent.filter(({ at }) => at > performance.now() - RATE_WINDOW_MS));
  }, REFRESH_MS);
  const stopped = AbortSignal.any([signal, ended.signal]);
  feed(video, stream, stopped);
  if (!stopped.aborted) await new Promise((resolve) => stopped.addEventListener("abort", resolve));
  clearInterval(refresher);
  media.getTracks().forEach((track) => track.stop());

  // Without an answer, the last totals will do.
  if (!ended.signal.aborted && stream.end()) {
    const patience = AbortSignal.timeout(LAST_SUMMARY_MS);
    for (unanswered++; unanswered && !patience.aborted; ) await next(stream, "summary", patience).catch(() => {});
  }
  stream.close();
  status.trouble("work");
  if (!meeting.started || !meeting.summary) throw refused ?? new DOMException("", "AbortError");
  return makeReport(meeting, server, stage);
}

/** ISO 8601 with this place's offset, so that the report shows the times that were on the user's clock. */
function localTime(date) {
  const east = -date.getTimezoneOffset();
  const offset = new Date(60_000 * Math.abs(east)).toISOString().slice(11, 16);
  return new Date(date.getTime() + 60_000 * east).toISOString().slice(0, 19) + (east < 0 ? "-" : "+") + offset;
}
