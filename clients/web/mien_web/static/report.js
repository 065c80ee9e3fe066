// A meeting's report and its downloads. The server writes them, as it does for `mien analyze`.

import { $, status } from "./status.js";

const frame = $("report-frame");
const unsaved = new Set(); // of cameras and windows, which cannot be analysed again
let shown;

/** Returns a function that shows it. The totals can be saved at once, and the rest when the server has answered. */
export function makeReport(meeting, server, stage) {
  const when = meeting.started?.slice(0, 16).replace("T", " ").replace(":", ".");
  const stem = when ? `${meeting.title} ${when}` : meeting.title.replace(/(?<=.)\.[^.]*$/, "");
  const report = { files: {} };
  if (meeting.started) unsaved.add(report);
  const keep = (format, ending, blob) => (report.files[format] = { href: URL.createObjectURL(blob), download: `${stem}.${ending}` });
  const write = (format, notes) => server.patiently(() => server.client.report({ ...meeting, notes }, { format }));
  keep("json", "summary.json", new Blob([JSON.stringify(meeting.summary, null, 2)], { type: "application/json" }));
  write("csv", [])
    .then(async (csv) => {
      keep("csv", "people.csv", csv);
      const html = await write("html", meeting.notes);
      keep("html", "report.html", html);
      report.html = await html.text();
    })
    .catch((error) => (report.failure = `${meeting.title}: The report could not be written. ${error.message}`))
    .then(() => shown === report && !$("report").hidden && show(report));
  return () => (stage.clear("report"), show(report));
}

function show(report) {
  shown = report;
  for (const link of $("downloads").querySelectorAll("a")) {
    Object.assign(link, { hidden: !report.files[link.dataset.format] }, report.files[link.dataset.format]);
  }
  frame.hidden = $("print").hidden = !report.html;
  frame.srcdoc = report.html ?? "";
  if (report.failure) status.warn(report.failure);
  status.set(...(report.html ? ["Finished", "good"] : report.failure ? ["Stopped", "bad"] : ["Writing the report"]));
}

// The frame is as tall as the report, so that the page has one scroll bar.
frame.onload = () => {
  const { body } = frame.contentDocument;
  new ResizeObserver(() => (frame.style.height = `${body.offsetHeight + 1}px`)).observe(body);
  // A file that is dropped on the report is meant for the page.
  for (const type of ["dragover", "drop"]) {
    frame.contentWindow.addEventListener(type, (event) => {
      event.preventDefault();
      dispatchEvent(Object.assign(new Event(type), { dataTransfer: event.dataTransfer }));
    });
  }
};
$("downloads").addEventListener("click", ({ target }) => target.matches("a, button") && unsaved.delete(shown));
addEventListener("beforeunload", (event) => unsaved.size && event.preventDefault());
$("print").onclick = () => frame.contentWindow.print();
