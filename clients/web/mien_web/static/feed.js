// Sends each frame of a playing video to a stream, and skips those that would have to wait.

const MOST_ENCODING = 3;

/** Goes on until `signal` aborts. */
export async function feed(video, stream, signal) {
  const encoder = new Worker(new URL("encoder.js", import.meta.url));
  let encoding = 0;
  encoder.onmessage = ({ data: jpeg }) => {
    encoding--;
    stream.send(jpeg);
  };
  signal.addEventListener("abort", () => encoder.terminate());

  const next = video.srcObject && window.MediaStreamTrackProcessor ? fromTrack(video.srcObject) : asShown(video);
  for (let frame; !signal.aborted && (frame = await next()); ) {
    if (stream.ready && encoding < MOST_ENCODING) {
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

/** Each frame as it is shown: for files, and for browsers that cannot read a track. */
function asShown(video) {
  return () => new Promise((shown) => video.requestVideoFrameCallback(shown)).then(() => new VideoFrame(video));
}
