// A row for each person: when they were present, facing and talking.

import { clock, elementFor } from "./people.js";

const WINDOW_S = 30;
const LONGEST_FRAME_S = 1;
const BANDS = { present: [0, 28], facing: [4, 9], talking: [15, 9] }; // top and height

const length = (seconds) => (seconds < 100 ? `${seconds.toFixed(0)} s` : clock(seconds));

export class Timeline {
  #list; #colours;
  #rows = new Map();
  #now = 0;

  constructor(list) {
    this.#list = list;
    const style = getComputedStyle(list);
    this.#colours = (name) => style.getPropertyValue(`--${name}`);
  }

  add({ time, faces, events }) {
    const since = time - this.#now < LONGEST_FRAME_S ? this.#now : time;
    this.#now = time;
    for (const { type, track, was } of events) if (type === "merge") this.#merge(track, was);
    for (const { track, signals } of faces) {
      const { spans } = this.#row(track);
      for (const name of Object.keys(BANDS).filter((name) => name === "present" || signals?.[name])) {
        if (spans[name].at(-1)?.[1] === since) spans[name].at(-1)[1] = time;
        else spans[name].push([since, time]);
      }
    }
    for (const event of events) {
      if (event.type === "nod" || event.type === "shake") this.#row(event.track).spans.gesture.push([time, time]);
    }
  }

  /** The totals are the server's, so they cover more than the window. */
  total({ people }) {
    for (const { track, present_s, talking_s, nods, picture } of people) {
      const talking = talking_s === undefined ? "" : ` · ${length(talking_s)} talking`;
      const nodding = nods === undefined ? "" : ` · ${nods} nod${nods === 1 ? "" : "s"}`;
      const text = picture ? "A picture" : `${length(present_s)} present${talking}${nodding}`;
      this.#row(track).element.querySelector("span").textContent = text;
    }
  }

  draw() {
    const start = Math.max(this.#now - WINDOW_S, 0);
    for (const { element, spans } of this.#rows.values()) {
      const canvas = element.querySelector("canvas");
      const [pen, perSecond] = [canvas.getContext("2d"), canvas.width / WINDOW_S];
      pen.clearRect(0, 0, canvas.width, canvas.height);
      for (const name of Object.keys(spans)) {
        const [top, height] = BANDS[name] ?? BANDS.present;
        spans[name] = spans[name].filter(([, end]) => end >= start);
        pen.fillStyle = this.#colours(name);
        for (const [from, to] of spans[name]) {
          pen.fillRect((from - start) * perSecond, top, Math.max((to - from) * perSecond, 2), height);
        }
      }
    }
  }

  clear() {
    this.#now = 0;
    this.#rows.clear();
    this.#list.replaceChildren();
  }

  #merge(track, was) {
    const { element, spans } = this.#row(was);
    for (const [name, kept] of Object.entries(this.#row(track).spans)) kept.unshift(...spans[name]);
    element.remove();
    this.#rows.delete(was);
  }

  #row(track) {
    if (!this.#rows.has(track)) {
      const element = this.#list.appendChild(elementFor("row", track));
      element.querySelector("b").textContent = `Person ${track}`;
      this.#rows.set(track, { element, spans: { present: [], facing: [], talking: [], gesture: [] } });
    }
    return this.#rows.get(track);
  }
}
