// Draws meshes, labels, pose axes and gaze over the picture.

import { placeLabels } from "./labels.js";
import { colourOf, numberOf } from "./people.js";

const AXIS_COLOURS = ["#f87171", "#4ade80", "#60a5fa"];
const GAZE_COLOUR = "#fde047";
const NOSE_TIP = 30;
const REACH = 22; // of a finger, in pixels
const LABELS = { short: { size: 11, height: 15, padding: 3 }, long: { size: 13, height: 24, padding: 9 } };

const { sin, cos, PI } = Math;
const radians = (degrees) => (degrees * PI) / 180;

export class Overlay {
  #canvas; #layers; #result; #picked;
  #edges = [];
  #faces = []; // as they are on the screen
  mirrored = false;

  /** `layers` holds a checkbox for each layer. `onPick` is told the number of the face that is clicked, if any. */
  constructor(canvas, layers, onPick) {
    this.#canvas = canvas;
    this.#layers = layers;
    layers.addEventListener("change", () => this.show(this.#result));
    canvas.onclick = ({ offsetX, offsetY }) => onPick(this.#numberAt(offsetX, offsetY));
    new ResizeObserver(() => this.show(this.#result)).observe(canvas);
  }

  set triangles(triangles) {
    const edges = triangles.flatMap(([a, b, c]) => [[a, b], [b, c], [c, a]]).map((edge) => edge.sort());
    this.#edges = [...new Map(edges.map((edge) => [String(edge), edge])).values()];
    this.show(this.#result);
  }

  pick(number) {
    this.#picked = number;
    this.show(this.#result);
  }

  show(result) {
    this.#result = result;
    const { clientWidth: width, clientHeight: height } = this.#canvas;
    const pen = this.#clear(width, height);
    this.#faces = [];
    if (!result) return;
    // The picture is centred and fitted into the same box by CSS.
    const scale = Math.min(width / result.image.width, height / result.image.height);
    const side = this.mirrored ? -1 : 1;
    const place = ([x, y]) => [
      width / 2 + side * scale * (x - result.image.width / 2),
      height / 2 + scale * (y - result.image.height / 2),
    ];
    const shown = (name) => this.#layers.querySelector(`[name=${name}]`).checked;
    this.#faces = result.faces.map((face, index) => {
      const [number, points] = [numberOf(face, index), face.landmarks.map(place)];
      const [x, y] = place([face.box.x + face.box.width / 2, face.box.y + face.box.height / 2]);
      const [across, down] = [scale * face.box.width, scale * face.box.height];
      const box = { x: x - across / 2, y: y - down / 2, width: across, height: down };
      const picked = number === this.#picked;
      if (shown("mesh")) drawMesh(pen, points, this.#edges, colourOf(number), across);
      if (shown("axes") && face.pose) drawAxes(pen, points.length === 68 ? points[NOSE_TIP] : [x, y], face.pose, 0.45 * across, side);
      if (shown("gaze") && face.gaze) drawGaze(pen, face, place, across, side);
      if (picked) Object.assign(pen, { strokeStyle: "#fff", lineWidth: 2 }).strokeRect(box.x, box.y, across, down);
      const words = [`#${number}`, face.gender?.label, face.age && Math.round(face.age.years), face.expression?.label];
      return { number, box, picked, short: label(pen, "short", `${number}`), long: label(pen, "long", words.filter(Boolean).join(" · ")) };
    });
    if (!shown("labels")) return;
    placeLabels(this.#faces, { width, height }).forEach((at, index) => at && drawLabel(pen, this.#faces[index], at));
  }

  #numberAt(x, y) {
    const distance = ({ box }) => Math.hypot(box.x + box.width / 2 - x, box.y + box.height / 2 - y);
    const near = this.#faces.filter((face) => distance(face) < Math.max(0.6 * face.box.height, REACH));
    return near.sort((a, b) => distance(a) - distance(b))[0]?.number;
  }

  #clear(width, height) {
    const [canvas, pen] = [this.#canvas, this.#canvas.getContext("2d")];
    const size = [width, height].map((length) => Math.round(length * devicePixelRatio));
    if (canvas.width !== size[0] || canvas.height !== size[1]) [canvas.width, canvas.height] = size;
    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    pen.clearRect(0, 0, width, height);
    return pen;
  }
}

function drawMesh(pen, points, edges, colour, faceWidth) {
  // Dark lines show on light skin, and bright points on dark skin.
  Object.assign(pen, { strokeStyle: "#04302c66", fillStyle: colour, lineWidth: 1, lineCap: "butt" });
  pen.beginPath();
  for (const [from, to] of edges) {
    pen.moveTo(...points[from]);
    pen.lineTo(...points[to]);
  }
  pen.stroke();
  const dot = Math.min(Math.max(faceWidth / 45, 1), 4);
  for (const [x, y] of points) pen.fillRect(x - dot / 2, y - dot / 2, dot, dot);
}

/** The head's right, up and forward, as the image shows them. */
function drawAxes(pen, origin, pose, length, side) {
  const [yaw, pitch] = [pose.yaw, pose.pitch].map(radians);
  const axes = [
    [cos(yaw), 0],
    [-sin(yaw) * sin(pitch), -cos(pitch)],
    forward(pose),
  ];
  axes.forEach((axis, index) => {
    Object.assign(pen, { strokeStyle: AXIS_COLOURS[index], lineWidth: Math.min(length / 12, 2.5), lineCap: "round" });
    drawRay(pen, origin, axis, pose.roll, length, side);
  });
}

/** A ring on each open eye's iris, and a ray from it, which eye contact shrinks to a dot. */
function drawGaze(pen, { gaze, pose }, place, faceWidth, side) {
  Object.assign(pen, { strokeStyle: GAZE_COLOUR, lineWidth: Math.min(faceWidth / 80, 2), lineCap: "round" });
  for (const iris of gaze.irises.filter((_, eye) => gaze.open[eye] > 0.5).map(place)) {
    pen.beginPath();
    pen.arc(...iris, 0.04 * faceWidth, 0, 2 * PI);
    pen.stroke();
    if ("yaw" in gaze) drawRay(pen, iris, forward(gaze), pose.roll, 0.7 * faceWidth, side);
  }
}

function forward({ yaw, pitch }) {
  return [sin(radians(yaw)) * cos(radians(pitch)), -sin(radians(pitch))];
}

function drawRay(pen, [x, y], [right, down], degrees, length, side) {
  const roll = radians(degrees);
  pen.beginPath();
  pen.moveTo(x, y);
  pen.lineTo(x + side * length * (right * cos(roll) - down * sin(roll)), y + length * (right * sin(roll) + down * cos(roll)));
  pen.stroke();
}

function label(pen, length, text) {
  const { size, height, padding } = LABELS[length];
  const font = (pen.font = `600 ${size}px system-ui, sans-serif`);
  return { text, font, height, width: pen.measureText(text).width + 2 * padding };
}

function drawLabel(pen, face, { x, y, width, height, long }) {
  const { text, font } = long ? face.long : face.short;
  Object.assign(pen, { font, textAlign: "center", textBaseline: "middle", fillStyle: "#0c1016d9" });
  pen.beginPath();
  pen.roundRect(x, y, width, height, height / 2);
  pen.fill();
  pen.fillStyle = colourOf(face.number);
  pen.fillText(text, x + width / 2, y + height / 2 + 0.5);
}
