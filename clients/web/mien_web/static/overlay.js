// Draws meshes, labels and pose axes over the picture.

import { colourOf, numberOf } from "./people.js";

const AXIS_COLOURS = ["#f87171", "#4ade80", "#60a5fa"];
const NOSE_TIP = 30;

export class Overlay {
  #canvas; #layers; #result;
  #edges = [];
  mirrored = false;

  /** `layers` holds a checkbox for each layer. */
  constructor(canvas, layers) {
    this.#canvas = canvas;
    this.#layers = layers;
    layers.addEventListener("change", () => this.show(this.#result));
    new ResizeObserver(() => this.show(this.#result)).observe(canvas);
  }

  set triangles(triangles) {
    const edges = triangles.flatMap(([a, b, c]) => [[a, b], [b, c], [c, a]]).map((edge) => edge.sort());
    this.#edges = [...new Map(edges.map((edge) => [String(edge), edge])).values()];
  }

  show(result) {
    this.#result = result;
    const { clientWidth: width, clientHeight: height } = this.#canvas;
    const pen = this.#clear(width, height);
    if (!result) return;
    // The picture is centred and fitted into the same box by CSS.
    const scale = Math.min(width / result.image.width, height / result.image.height);
    const side = this.mirrored ? -1 : 1;
    const place = ([x, y]) => [
      width / 2 + side * scale * (x - result.image.width / 2),
      height / 2 + scale * (y - result.image.height / 2),
    ];
    const shown = (name) => this.#layers.querySelector(`[name=${name}]`).checked;
    result.faces.forEach((face, index) => {
      const [number, points, { box }] = [numberOf(face, index), face.landmarks.map(place), face];
      const middle = box.x + box.width / 2;
      const origin = points.length === 68 ? points[NOSE_TIP] : place([middle, box.y + box.height / 2]);
      if (shown("mesh")) drawMesh(pen, points, this.#edges, colourOf(number), scale * box.width);
      if (shown("axes") && face.pose) drawAxes(pen, origin, face.pose, 0.45 * scale * box.width, side);
      if (shown("labels")) drawLabel(pen, face, number, place([middle, box.y]), scale * box.width, width);
    });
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
  const dot = Math.min(Math.max(faceWidth / 45, 1.5), 4);
  for (const [x, y] of points) pen.fillRect(x - dot / 2, y - dot / 2, dot, dot);
}

/** The head's right, up and forward, as the image shows them. */
function drawAxes(pen, [x, y], pose, length, side) {
  const { sin, cos, PI } = Math;
  const [yaw, pitch, roll] = [pose.yaw, pose.pitch, pose.roll].map((degrees) => (degrees * PI) / 180);
  const axes = [
    [cos(yaw), 0],
    [-sin(yaw) * sin(pitch), -cos(pitch)],
    [sin(yaw) * cos(pitch), -sin(pitch)],
  ];
  axes.forEach(([right, down], index) => {
    Object.assign(pen, { strokeStyle: AXIS_COLOURS[index], lineWidth: 2.5, lineCap: "round" });
    pen.beginPath();
    pen.moveTo(x, y);
    pen.lineTo(
      x + side * length * (right * cos(roll) - down * sin(roll)),
      y + length * (right * sin(roll) + down * cos(roll)),
    );
    pen.stroke();
  });
}

function drawLabel(pen, face, number, [x, top], faceWidth, canvasWidth) {
  const words = [face.gender?.label, face.age && Math.round(face.age.years), face.expression?.label];
  // A small face's neighbours leave no room for words.
  const text = [`#${number}`, ...(faceWidth < 70 ? [] : words)].filter(Boolean).join(" · ");
  Object.assign(pen, { font: "600 13px system-ui, sans-serif", textBaseline: "middle", fillStyle: "#0c1016d9" });
  const width = pen.measureText(text).width + 18;
  const [left, y] = [Math.max(Math.min(x - width / 2, canvasWidth - width), 0), Math.max(top - 30, 4)];
  pen.beginPath();
  pen.roundRect(left, y, width, 24, 12);
  pen.fill();
  pen.fillStyle = colourOf(number);
  pen.fillText(text, left + 9, y + 12.5);
}
