// The page: it takes sources one at a time, and keeps what each ends in.

import { analyseFile } from "./files.js";
import { watch } from "./live.js";
import { Client } from "./mien.js";
import { Server } from "./server.js";
import { Shelf } from "./shelf.js";
import { openCamera, openScreen } from "./sources.js";
import { Stage } from "./stage.js";
import { $, status } from "./status.js";

const server = new Server(new Client(new URL(".", location.href), { timeout: 15, retries: 0 }));
const stage = new Stage(server.client);
const shelf = new Shelf($("shelf"));
const jobs = []; // the first is running

/** `work` gets a signal that stops it, and resolves to a function that shows its outcome. */
function enqueue(name, work, live = false) {
  for (const job of jobs) if (job.live) job.stopper.abort();
  jobs.push({ name, work, live, stopper: new AbortController(), entry: shelf.add(name) });
  showControls();
  if (jobs.length === 1) drain();
}

async function drain() {
  for (; jobs.length; jobs.shift(), showControls()) {
    const { name, work, stopper, entry } = jobs[0];
    stage.clear();
    entry.begin();
    try {
      stopper.signal.throwIfAborted();
      entry.finish(await work(stopper.signal));
    } catch (error) {
      const cancelled = error.name === "AbortError";
      const show = () => (stage.clear(), status.set(cancelled ? "Cancelled" : "Stopped", cancelled ? "" : "bad"));
      const explain = () => cancelled || status.warn(`${name}: ${error.message}`);
      entry.finish(() => (show(), explain()), cancelled ? "cancelled" : "failed");
    }
  }
}

function showControls() {
  const files = jobs.some((job) => !job.live);
  $("camera").disabled = $("screen").disabled = files;
  if (!jobs.length && document.activeElement === $("stop")) $("camera").focus();
  $("stop").disabled = !jobs.length;
  $("stop").textContent = files ? "Cancel" : "Stop";
  shelf.locked = jobs.length > 0;
}

/** Whatever is running goes on until the device is there, since the user may yet refuse it. */
async function startDevice(name, open) {
  status.clearWarnings();
  try {
    const media = await open();
    const release = () => media.getTracks().forEach((track) => track.stop());
    enqueue(name, (signal) => watch(name, media, open === openCamera, server, stage, signal), true);
    const { stopper } = jobs.at(-1);
    stopper.signal.addEventListener("abort", release);
    media.getVideoTracks()[0].onended = () => stopper.abort();
  } catch (error) {
    status.warn(error.message);
  }
}

function openFiles(files) {
  if (!jobs.length) status.clearWarnings();
  if (!files.length) status.warn("That was not a file. Save the picture or the video first, and then drop it here.");
  for (const file of files) enqueue(file.name, (signal) => analyseFile(file, server, stage, signal));
}

$("camera").onclick = () => startDevice("Camera", openCamera);
$("screen").onclick = () => startDevice("Shared screen", openScreen);
$("screen").hidden = navigator.mediaDevices && !navigator.mediaDevices.getDisplayMedia; // phones
$("stop").onclick = () => jobs[0].stopper.abort();
$("open").onclick = () => $("file").click();
$("file").onchange = ({ target }) => (target.files.length && openFiles([...target.files]), (target.value = ""));
for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, (event) => {
    event.preventDefault();
    document.body.classList.toggle("dragging", type === "dragover");
    if (type === "drop") openFiles([...event.dataTransfer.files]);
  });
}
addEventListener("beforeunload", (event) => jobs.length && event.preventDefault());

server.patiently(() => server.client.models()).then(
  (models) => {
    const { triangles, fields, fields_on_request } = models.find((model) => model.name === "default");
    stage.triangles = triangles;
    server.fields = [...fields, ...fields_on_request.filter((name) => name === "gaze" || name === "blendshapes")];
    if (!shelf.length) status.set("Ready");
  },
  (error) => (status.set("Stopped", "bad"), status.warn(error.message)),
);
