// A worker that turns frames into JPEGs, so that the page never waits for one. Its timers also run in a hidden tab.

const LONGEST_SIDE = 1920;
const TICK_MS = 66, STILL_MS = 500;
const canvas = new OffscreenCanvas(1, 1);
const pen = canvas.getContext("2d", { alpha: false, willReadFrequently: true });
let repeater;

setInterval(() => postMessage({ tick: true }), TICK_MS);

onmessage = async ({ data: frame }) => {
  const size = [frame.displayWidth ?? frame.width, frame.displayHeight ?? frame.height];
  const [width, height] = size.map((side) => Math.ceil(side * Math.min(LONGEST_SIDE / Math.max(...size), 1)));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  pen.drawImage(frame, 0, 0, width, height);
  frame.close();
  const jpeg = await (await canvas.convertToBlob({ type: "image/jpeg", quality: 0.8 })).arrayBuffer();
  postMessage({ jpeg });
  // A shared window that stays still gives no frames, but its people are still there.
  clearInterval(repeater);
  repeater = setInterval(() => postMessage({ jpeg, repeated: true }), STILL_MS);
};
