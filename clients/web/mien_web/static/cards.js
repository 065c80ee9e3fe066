// A card for each face: its picture beside the model's synthesis, and its labels.

import { elementFor, numberOf } from "./people.js";

const MARGIN = 1.4; // as the server frames a synthesis
const MOST_SHAPES = 3, LEAST_SHAPE = 0.2;

export class Cards {
  #list; #client; #onPick; #watcher;
  #cards = new Map();
  #inSight = new Set(); // of the list's elements
  #synthesising = false;
  mirrored = false;

  constructor(list, client, onPick) {
    this.#list = list;
    this.#client = client;
    this.#onPick = onPick;
    const sighted = (entries) => {
      for (const { target, isIntersecting } of entries) this.#inSight[isIntersecting ? "add" : "delete"](target);
      this.#synthesise();
    };
    this.#watcher = new IntersectionObserver(sighted, { root: list });
  }

  /** `source` is the video or image that the result is of, at any scale. */
  show(result, source) {
    const faces = new Map(result.faces.map((face, index) => [numberOf(face, index), face]));
    for (const [number, card] of this.#cards) {
      if (!faces.has(number)) {
        this.#watcher.unobserve(card.element);
        this.#inSight.delete(card.element);
        card.element.remove();
        this.#cards.delete(number);
      }
    }
    for (const [number, face] of faces) {
      if (!this.#cards.has(number)) this.#add(number);
      const card = Object.assign(this.#cards.get(number), { coefficients: face.coefficients });
      describe(card.element, face, number, this.mirrored);
      crop(card.element.querySelector(".crop"), face, source, (source.videoWidth ?? source.naturalWidth) / result.image.width);
    }
    this.#synthesise();
  }

  pick(number) {
    for (const [each, { element }] of this.#cards) element.querySelector("button").setAttribute("aria-pressed", each === number);
    this.#cards.get(number)?.element.scrollIntoView({ block: "nearest" });
  }

  clear() {
    this.#watcher.disconnect();
    this.#inSight.clear();
    this.#cards.clear();
    this.#list.replaceChildren();
  }

  #add(number) {
    const element = this.#list.appendChild(elementFor("card", number));
    element.onclick = () => this.#onPick(number);
    this.#watcher.observe(element);
    this.#cards.set(number, { element, turn: 0 });
  }

  /** One request at a time, and only for cards in sight, so that the pictures never crowd out the frames. */
  async #synthesise() {
    if (this.#synthesising) return;
    this.#synthesising = true;
    const due = () => [...this.#cards.values()].filter((card) => this.#inSight.has(card.element) && card.drawn !== card.coefficients);
    try {
      for (let card; (card = due().sort((a, b) => a.turn - b.turn)[0]); ) {
        Object.assign(card, { drawn: card.coefficients, turn: performance.now() });
        const picture = await createImageBitmap(await this.#client.synthesize(card.coefficients));
        const canvas = card.element.querySelector(".synthesis");
        const scale = canvas.width / Math.max(picture.width, picture.height);
        const [width, height, pen] = [scale * picture.width, scale * picture.height, canvas.getContext("2d")];
        pen.drawImage(picture, (canvas.width - width) / 2, (canvas.height - height) / 2, width, height);
        picture.close();
      }
    } catch {
      // The last synthesis stays, and the stream reports a server that is gone.
    } finally {
      this.#synthesising = false;
    }
  }
}

function crop(canvas, { landmarks }, source, scale) {
  const [[left, right], [top, bottom]] = [0, 1].map((axis) => {
    const values = landmarks.map((point) => scale * point[axis]);
    return [Math.min(...values), Math.max(...values)];
  });
  const [side, pen] = [MARGIN * Math.max(right - left, bottom - top), canvas.getContext("2d")];
  pen.clearRect(0, 0, canvas.width, canvas.height);
  pen.drawImage(source, (left + right - side) / 2, (top + bottom - side) / 2, side, side, 0, 0, canvas.width, canvas.height);
}

/** The server's left and right are the frame's, which a mirror swaps. */
function inMirror(pose) {
  const label = pose.label.replace(/left|right/, (side) => (side === "left" ? "right" : "left"));
  return { label, yaw: -pose.yaw, pitch: pose.pitch, roll: -pose.roll };
}

function describe(card, face, number, mirrored) {
  const part = (name) => card.querySelector(`[data-part=${name}]`);
  const tag = (name, textContent) => Object.assign(document.createElement(name), { textContent });
  const percent = (share) => `${Math.round(100 * share)}%`;
  const guess = (answer) => answer && `${answer.label} · ${percent(answer.probability)}`;
  const { age, gaze, signals } = face;
  const degrees = (...angles) => angles.map((angle) => `${Math.round(angle)}°`).join(", ");
  const shapes = Object.entries(face.blendshapes ?? {}).filter(([name]) => !name.startsWith("eyeLook")); // those repeat the gaze
  const strongest = shapes.filter(([, amount]) => amount >= LEAST_SHAPE).sort((a, b) => b[1] - a[1]);
  const pose = face.pose && mirrored ? inMirror(face.pose) : face.pose;
  const facts = [
    ["Expression", guess(face.expression)],
    ["Gender", guess(face.gender)],
    ["Age", age && `about ${Math.round(age.years)}${age.high ? ` (${Math.round(age.low)} to ${Math.round(age.high)})` : ""}`],
    ...Object.entries(face.labels ?? {}).map(([name, answer]) => [name, guess(answer)]),
    ["Pose", pose?.label],
    ["Yaw, pitch, roll", pose && degrees(pose.yaw, pose.pitch, pose.roll)],
    ["Gaze: yaw, pitch", gaze && "yaw" in gaze && degrees(mirrored ? -gaze.yaw : gaze.yaw, gaze.pitch)],
    ["A real face", percent(face.score)],
    ["Confidence", percent(face.confidence)],
    ["Texture similarity", face.texture_similarity.toFixed(2)],
    ...strongest.slice(0, MOST_SHAPES).map(([name, amount]) => [name, amount.toFixed(2)]),
  ];
  const chips = [signals?.facing && "facing", signals?.looking && "looking", signals?.talking && "talking", signals?.eyes_open === false && "eyes shut"];
  part("name").textContent = `Person ${number}`;
  part("signals").replaceChildren(...chips.filter(Boolean).map((text) => tag("span", text)));
  part("facts").replaceChildren(...facts.flatMap(([name, text]) => (text ? [tag("dt", name), tag("dd", text)] : [])));
}
