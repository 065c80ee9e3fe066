// A worker that turns frames into JPEGs, so that the page never waits for one.

const LONGEST_SIDE = 1920;
const canvas = new OffscreenCanvas(1, 1);
const pen = canvas.getContext("2d", { alpha: false, willReadFrequently: true });

onmessage = async ({ data: frame }) => {
  const size = [frame.displayWidth, frame.displayHeight];
  const [width, height] = size.map((side) => Math.ceil(side * Math.min(LONGEST_SIDE / Math.max(...size), 1)));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  pen.drawImage(frame, 0, 0, width, height);
  frame.close();
  postMessage(await (await canvas.convertToBlob({ type: "image/jpeg", quality: 0.8 })).arrayBuffer());
};
