// A card for each face: its picture beside the model's synthesis, and its labels.

import { elementFor, numberOf } from "./people.js";

const MOST_CARDS = 12;
const MARGIN = 1.4; // as the server frames a synthesis

export class Cards {
  #list; #client;
  #cards = new Map();
  #synthesising = false;

  constructor(list, client) {
    this.#list = list;
    this.#client = client;
  }

  /** `source` is the video or canvas that the result is of, at any scale. */
  show(result, source) {
    const faces = new Map(result.faces.slice(0, MOST_CARDS).map((face, index) => [numberOf(face, index), face]));
    for (const [number, card] of this.#cards) {
      if (!faces.has(number)) {
        card.element.remove();
        this.#cards.delete(number);
      }
    }
    for (const [number, face] of faces) {
      if (!this.#cards.has(number)) this.#cards.set(number, { element: this.#list.appendChild(elementFor("card", number)) });
      const card = Object.assign(this.#cards.get(number), { coefficients: face.coefficients });
      describe(card.element, face, number);
      crop(card.element.querySelector(".crop"), face, source, (source.videoWidth ?? source.width) / result.image.width);
    }
    this.#synthesise();
  }

  clear() {
    this.#cards.clear();
    this.#list.replaceChildren();
  }

  /** One request at a time, and each card in its turn, so that the pictures never crowd out the frames. */
  async #synthesise() {
    if (this.#synthesising) return;
    this.#synthesising = true;
    try {
      for (const card of this.#cards.values()) {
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

function describe(card, face, number) {
  const part = (name) => card.querySelector(`[data-part=${name}]`);
  const tag = (name, textContent) => Object.assign(document.createElement(name), { textContent });
  const percent = (share) => `${Math.round(100 * share)}%`;
  const guess = (answer) => answer && `${answer.label} · ${percent(answer.probability)}`;
  const { pose, age, signals } = face;
  const facts = [
    ["Expression", guess(face.expression)],
    ["Gender", guess(face.gender)],
    ["Age", age && `about ${Math.round(age.years)}`],
    ...Object.entries(face.labels ?? {}).map(([name, answer]) => [name, guess(answer)]),
    ["Pose", pose?.label],
    ["Yaw, pitch, roll", pose && [pose.yaw, pose.pitch, pose.roll].map((angle) => `${Math.round(angle)}°`).join(", ")],
    ["Confidence", percent(face.confidence)],
    ["Texture similarity", face.texture_similarity.toFixed(2)],
  ];
  const chips = [signals?.facing && "facing", signals?.talking && "talking", signals?.eyes_open === false && "eyes shut"];
  part("name").textContent = `Person ${number}`;
  part("signals").replaceChildren(...chips.filter(Boolean).map((text) => tag("span", text)));
  part("facts").replaceChildren(...facts.flatMap(([name, text]) => (text ? [tag("dt", name), tag("dd", text)] : [])));
}
