// A button for each source of this visit, which brings its outcome back.

import { status } from "./status.js";

export class Shelf {
  #list;

  constructor(list) {
    this.#list = list;
  }

  get length() {
    return this.#list.querySelectorAll("button").length;
  }

  /** While something runs, it has the stage. */
  set locked(locked) {
    this.#list.disabled = locked;
  }

  add(name) {
    const button = this.#list.appendChild(document.createElement("button"));
    const [label, note] = ["span", "small"].map((tag) => button.appendChild(document.createElement(tag)));
    const mark = (state) => (note.textContent = button.dataset.state = state);
    const select = () => this.#list.querySelectorAll("button").forEach((each) => each.setAttribute("aria-current", each === button));
    label.textContent = button.title = name;
    mark("waiting");
    this.#list.hidden = this.length < 2;
    return {
      begin() {
        mark("running");
        select();
        button.scrollIntoView({ block: "nearest", container: "nearest" });
      },
      finish(show, state = "done") {
        mark(state);
        button.onclick = () => (status.clearWarnings(), select(), show());
        show();
      },
    };
  }
}
