// Sends each frame of a playing video to a stream, and skips those that would have to wait.

const MOST_ENCODING = 3;

/** Goes on until `signal` aborts. */
export async function feed(video, stream, signal) {
  if (signal.aborted) return;
  const encoder = new Worker(new URL("encoder.js", import.meta.url));
  let encoding = 0;
  encoder.addEventListener("message", ({ data: { jpeg, repeated } }) => {
    if (jpeg && !repeated) encoding--;
    if (jpeg && stream.ready) stream.send(jpeg);
  });
  signal.addEventListener("abort", () => encoder.terminate());

  const next = window.MediaStreamTrackProcessor ? fromTrack(video.srcObject) : asShown(video, encoder);
  // Frames are encoded while there is no connection too, or a still window would have none to repeat.
  for (let frame; !signal.aborted && (frame = await next()); ) {
    if (encoding < MOST_ENCODING) {
      encoding++;
      encoder.postMessage(frame, [frame]);
    } else frame.close();
  }
}

/** Straight from the device, so it goes on while the tab is hidden behind the meeting that it shares. */
function fromTrack(media) {
  const [track] = media.getVideoTracks();
  const reader = new MediaStreamTrackProcessor({ track, maxBufferSize: 3 }).readable.getReader();
  return async () => (await reader.read()).value;
}

/** For browsers that cannot read a track. A hidden tab shows no frames, so there the worker's ticks set the pace. */
function asShown(video, encoder) {
  const canvas = new OffscreenCanvas(1, 1);
  let wake, request;
  encoder.addEventListener("message", ({ data }) => data.tick && document.hidden && video.videoWidth && wake?.());
  return async () => {
    await new Promise((resolve) => (request = video.requestVideoFrameCallback((wake = resolve))));
    video.cancelVideoFrameCallback(request);
    if (!video.videoWidth) return;
    // Firefox turns a phone's frames upright when they are drawn, but not in a VideoFrame or a bitmap of them.
    Object.assign(canvas, { width: video.videoWidth, height: video.videoHeight }).getContext("2d").drawImage(video, 0, 0);
    return canvas.transferToImageBitmap();
  };
}
