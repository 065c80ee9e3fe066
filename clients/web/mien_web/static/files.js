// A photo or a recording. The server decodes it, so the outcome depends neither on the browser nor on its pace.

import { clock } from "./people.js";
import { makeReport } from "./report.js";
import { status } from "./status.js";

const HEAD_BYTES = 4096;
const MOST_FACES = 500;

/** Resolves to a function that shows the outcome. */
export async function analyseFile(file, server, stage, signal) {
  const { client } = server;
  const onUpload = (share) => {
    server.heard();
    status.set(share < 1 ? "Uploading" : "Analysing");
    if (share < 1) stage.showProgress(file.name, `Uploading · ${Math.floor(100 * share)}%`, share);
    else stage.showProgress(file.name, "Analysing");
  };
  status.set("Opening");
  stage.showProgress(file.name, "Waiting for the server");
  const head = await file.slice(0, HEAD_BYTES).arrayBuffer().catch(() => {
    throw new Error("It cannot be read. If it is a folder, drop the files that are in it.");
  });
  const ask = (...request) => server.patiently(async () => (await client.call(...request)).json(), signal);
  const { kind, max_faces } = await ask("page/probe", { size: file.size }, head, { signal });
  if (kind === "photo") {
    const began = performance.now();
    const options = { max_faces: Math.min(max_faces, MOST_FACES), fields: server.fields };
    const result = await ask("page/photo", options, file, { signal, onUpload });
    return showingPhoto(file.name, result, performance.now() - began, stage);
  }
  const meeting = await server.patiently(() => analyseRecording(file, server, stage, { signal, onUpload }), signal);
  return makeReport(meeting, server, stage);
}

function showingPhoto(name, result, lag, stage) {
  const count = result.faces.length;
  return () => {
    stage.showPhoto(`data:image/jpeg;base64,${result.jpeg}`, result, lag);
    if (!count) status.warn(`${name}: No face was found in this picture.`);
    if (result.truncated) status.warn(`${name}: It has more than ${count} faces. Only the largest ${count} are shown.`);
  };
}

async function analyseRecording(file, server, stage, control) {
  const meeting = { title: file.name, notes: [] };
  try {
    for await (const line of server.client.analyzeVideo(file, { frames: false, notes: true }, control)) {
      server.heard();
      if (line.type === "summary") meeting.summary = line;
      if (line.type !== "progress") continue;
      const { time, duration_s, notes } = line;
      const text = `Analysing · ${clock(time)}${duration_s > time ? ` of ${clock(duration_s)}` : ""}`;
      meeting.notes.push(...notes);
      status.set("Analysing");
      stage.showProgress(file.name, text, duration_s && time / duration_s, notes);
    }
  } catch (error) {
    if (!meeting.summary || !error.status || error.status === 503) throw error;
    meeting.problem = error.message; // the part before the damage still has a report
  }
  return meeting;
}
