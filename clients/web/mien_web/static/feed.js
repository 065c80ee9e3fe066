// Sends each frame of a playing video to a stream, and skips those that would have to wait.

const MOST_ENCODING = 2;

/** Goes on until `signal` aborts. */
export function feed(video, stream, signal) {
  const encoder = new Worker(new URL("encoder.js", import.meta.url));
  let encoding = 0;
  encoder.onmessage = ({ data: jpeg }) => {
    encoding--;
    stream.send(jpeg);
  };
  signal.addEventListener("abort", () => encoder.terminate());

  async function take() {
    if (!stream.ready || encoding >= MOST_ENCODING) return;
    encoding++;
    const frame = await createImageBitmap(video).catch(() => null); // a video that has just ended has none
    if (frame) encoder.postMessage(frame, [frame]);
    else encoding--;
  }

  function onFrame() {
    if (signal.aborted) return;
    video.requestVideoFrameCallback(onFrame);
    take();
  }
  video.requestVideoFrameCallback(onFrame);

  // A hidden tab gets no frame callbacks, and the tab is hidden while its user is in the shared meeting.
  const timer = setInterval(() => document.hidden && take(), 66);
  signal.addEventListener("abort", () => clearInterval(timer));
}
