// Streams a camera or a shared window as the browser's own video, with its sound.

/** `client` is mien.js's, and `media` a MediaStream. Returns a function that stops, and resolves to the summary. */
export function record(client, media, onResult) {
  const stream = client.stream({ input: "container" });
  let recorder;
  stream.addEventListener("result", ({ detail }) => onResult(detail));
  stream.addEventListener("open", () => {
    // Each connection needs a recording from its start.
    if (recorder) Object.assign(recorder, { ondataavailable: null }).stop();
    recorder = Object.assign(new MediaRecorder(media), { ondataavailable: ({ data }) => stream.send(data) });
    recorder.start(100);
  });
  return () =>
    new Promise((resolve) => {
      stream.addEventListener("summary", ({ detail }) => (stream.close(), resolve(detail)));
      Object.assign(recorder, { onstop: () => stream.end() }).stop();
    });
}
