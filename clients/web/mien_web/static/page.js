// The page: one source at a time, and the views of its results.

import { Cards } from "./cards.js";
import { feed } from "./feed.js";
import { Client } from "./mien.js";
import { Overlay } from "./overlay.js";
import { openCamera, openScreen } from "./sources.js";
import { Timeline } from "./timeline.js";

const REFRESH_MS = 200;
const RATE_WINDOW_MS = 2000;
const LOST = "The connection to the server was lost. Trying again; people get new numbers when it is back.";

const $ = (id) => document.getElementById(id);
const client = new Client(new URL(".", location.href), { timeout: 15, retries: 1 });
const [video, still] = [$("video"), $("still")];
const overlay = new Overlay($("overlay"), $("layers"));
const cards = new Cards($("cards"), client);
const timeline = new Timeline($("rows"));
let running = new AbortController();

function tell(status, tone = "", notice = "") {
  if ($("status").textContent !== status) $("status").textContent = status;
  $("status").dataset.tone = tone;
  if ($("notice").textContent !== notice) Object.assign($("notice"), { textContent: notice, hidden: !notice });
}

function meter(rate, lag, elapsed) {
  $("rate").textContent = rate ? `${rate.toFixed(0)} fps` : "–";
  $("lag").textContent = lag ? `${lag.toFixed(0)} ms` : "–";
  $("elapsed").textContent = elapsed ? `${elapsed.toFixed(1)} ms` : "–";
}

function showFaces(result, source) {
  cards.show(result, source);
  $("count").textContent = `${result.faces.length || "none"} in view`;
}

function forget() {
  overlay.show(null);
  cards.clear();
  meter();
  $("count").textContent = "";
}

function display(shown, mirrored = false) {
  for (const element of [$("welcome"), video, still]) element.hidden = element !== shown;
  $("stop").disabled = shown === $("welcome");
  overlay.mirrored = document.body.classList.toggle("mirrored", mirrored);
}

/** Ends the last source, checks the server and the key, and runs the next source until its signal aborts. */
async function run(source) {
  running.abort();
  const { signal } = (running = new AbortController());
  forget();
  display($("welcome"));
  try {
    // Together, since a browser asks for a screen only straight after a click.
    await Promise.all([greet(), source?.(signal)]);
    if (!source && !signal.aborted) tell("Ready");
  } catch (error) {
    if (signal.aborted) return;
    running.abort();
    display($("welcome"));
    if (error.status !== 401) return tell("Stopped", "bad", error.message);
    tell("Locked", "bad", client.apiKey ? "That key is wrong. Check it, and try again." : "");
    $("key-form").hidden = false;
    $("key").focus();
  }
}

async function greet() {
  overlay.triangles = (await client.models()).find((model) => model.name === "default").triangles;
  $("key-form").hidden = true;
}

async function showDevice(open, signal) {
  tell("Waiting for permission");
  const media = await open();
  const release = () => media.getTracks().forEach((track) => track.stop());
  if (signal.aborted) return release();
  signal.addEventListener("abort", release);
  media.getVideoTracks()[0].onended = () => run();
  video.srcObject = media;
  await showVideo(signal, open === openCamera);
}

async function showFile(file, signal) {
  if (file.type.startsWith("video/")) {
    const url = (video.src = URL.createObjectURL(file));
    signal.addEventListener("abort", () => URL.revokeObjectURL(url));
    return showVideo(signal);
  }
  tell("Analysing");
  const began = performance.now();
  const result = await client.analyze(file);
  const lag = performance.now() - began;
  // The server reads formats that a browser cannot show, such as HEIC, and can redraw them.
  const picture = await createImageBitmap(file).catch(async () => createImageBitmap(await client.render(file, { fields: "" })));
  if (signal.aborted) return;
  Object.assign(still, { width: picture.width, height: picture.height }).getContext("2d").drawImage(picture, 0, 0);
  display(still);
  timeline.clear();
  overlay.show(result);
  showFaces(result, still);
  meter(0, lag, result.elapsed_ms);
  tell("Picture", "good", result.faces.length ? "" : "No face was found in this picture.");
}

async function showVideo(signal, mirrored = false) {
  signal.addEventListener("abort", () => Object.assign(video, { srcObject: null }).pause());
  await video.play().catch(() => {
    throw new Error("This browser cannot play that video. Try an MP4 or a WebM file.");
  });
  if (signal.aborted) return;
  display(video, mirrored);
  tell("Connecting");
  const stream = client.stream();
  const on = (type, listener) => stream.addEventListener(type, ({ detail }) => listener(detail));
  let recent = [];
  on("open", () => timeline.clear());
  on("summary", (summary) => timeline.total(summary));
  on("error", (error) => tell("Waiting", "bad", error.detail));
  on("lost", () => {
    recent = [];
    forget();
    tell("Reconnecting", "bad", $("status").textContent === "Waiting" ? $("notice").textContent : LOST);
  });
  on("result", (result) => {
    recent.push({ ...result, at: performance.now() });
    overlay.show(result);
    timeline.add(result);
    tell("Live", "good");
  });
  // Text that changed with every frame could not be read.
  const refresher = setInterval(() => {
    recent = recent.filter(({ at }) => at > performance.now() - RATE_WINDOW_MS);
    if (!recent.length) return meter();
    const mean = (name) => recent.reduce((sum, result) => sum + result[name], 0) / recent.length;
    meter((1000 * (recent.length - 1)) / (recent.at(-1).at - recent[0].at), mean("lag_ms"), mean("elapsed_ms"));
    showFaces(recent.at(-1), video);
    timeline.draw();
    stream.summary();
  }, REFRESH_MS);
  signal.addEventListener("abort", () => (clearInterval(refresher), stream.close()));
  feed(video, stream, signal);
}

const openFile = (file) => file && run((signal) => showFile(file, signal));

$("camera").onclick = () => run((signal) => showDevice(openCamera, signal));
$("screen").onclick = () => run((signal) => showDevice(openScreen, signal));
$("screen").hidden = navigator.mediaDevices && !navigator.mediaDevices.getDisplayMedia; // phones
$("stop").onclick = () => (run(), $("camera").focus());
$("open").onclick = () => $("file").click();
$("file").onchange = ({ target }) => (openFile(target.files[0]), (target.value = ""));
$("key-form").onsubmit = (event) => {
  event.preventDefault();
  client.apiKey = $("key").value.trim();
  run();
};
for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, (event) => {
    event.preventDefault();
    document.body.classList.toggle("dragging", type === "dragover");
    if (type === "drop") openFile(event.dataTransfer.files[0]);
  });
}
run();
