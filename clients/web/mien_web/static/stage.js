// What the page shows of the source in hand: its picture or its progress, its faces, and the meters.

import { Cards } from "./cards.js";
import { Overlay } from "./overlay.js";
import { $, status } from "./status.js";
import { Timeline } from "./timeline.js";

const MOST_FOUND = 24;

export class Stage {
  #overlay; #cards;
  #found = new Map();
  timeline = new Timeline($("rows"));

  constructor(client) {
    const pick = (number) => (this.#overlay.pick(number), this.#cards.pick(number));
    this.#overlay = new Overlay($("overlay"), $("layers"), pick);
    this.#cards = new Cards($("cards"), client, pick);
  }

  set triangles(triangles) {
    this.#overlay.triangles = triangles;
  }

  /** `view` is the id of what fills it from now on. */
  clear(view = "welcome", mirrored = false) {
    for (const id of ["welcome", "progress", "video", "still", "report"]) $(id).hidden = id !== view;
    document.body.dataset.view = view;
    this.#overlay.mirrored = this.#cards.mirrored = document.body.classList.toggle("mirrored", mirrored);
    this.#overlay.pick();
    this.#found.clear();
    $("found").replaceChildren();
    $("video").srcObject = null;
    $("still").removeAttribute("src");
    this.timeline.clear();
    this.forget();
  }

  /** What was last seen is no longer true. */
  forget() {
    this.#overlay.show(null);
    this.#cards.clear();
    meter();
    $("count").textContent = "";
  }

  /** Without a `share` the bar only shows that work goes on. Each thumbnail among the `notes` joins those found. */
  showProgress(name, text, share, notes = []) {
    if ($("progress").hidden) this.clear("progress");
    $("progress-name").textContent = name;
    $("progress-text").textContent = text;
    if (share >= 0) $("progress-bar").value = share;
    else $("progress-bar").removeAttribute("value");
    for (const { track, was, jpeg } of notes) {
      this.#found.get(was)?.remove();
      if (jpeg && !this.#found.has(track) && this.#found.size < MOST_FOUND) {
        this.#found.set(track, $("found").appendChild(Object.assign(new Image(), { alt: "" })));
      }
      if (jpeg && this.#found.has(track)) this.#found.get(track).src = `data:image/jpeg;base64,${jpeg}`;
    }
  }

  showPhoto(url, result, lag) {
    this.clear("still");
    $("still").onload = () => {
      this.#overlay.show(result);
      this.#showFaces(result, $("still"));
      meter(0, lag, result.elapsed_ms);
      status.set("Picture", "good");
    };
    $("still").src = url;
  }

  /** Returns the element that plays it. */
  play(media, mirrored) {
    this.clear("video", mirrored);
    return Object.assign($("video"), { srcObject: media });
  }

  showFrame(result) {
    this.#overlay.show(result);
    this.timeline.add(result);
  }

  /** `recent` are the last results, each with the time `at` which it came. */
  refresh(recent) {
    if (!recent.length) return meter();
    const mean = (name) => recent.reduce((sum, result) => sum + result[name], 0) / recent.length;
    meter((1000 * (recent.length - 1)) / (recent.at(-1).at - recent[0].at), mean("lag_ms"), mean("elapsed_ms"));
    this.#showFaces(recent.at(-1), $("video"));
    this.timeline.draw();
  }

  #showFaces(result, source) {
    const count = result.faces.length;
    this.#cards.show(result, source);
    $("count").textContent = result.truncated ? `the largest ${count}; there are more` : `${count || "none"} in view`;
  }
}

function meter(rate, lag, elapsed) {
  $("rate").textContent = rate ? `${rate.toFixed(0)} fps` : "–";
  $("lag").textContent = lag ? `${lag.toFixed(0)} ms` : "–";
  $("elapsed").textContent = elapsed ? `${elapsed.toFixed(1)} ms` : "–";
}
