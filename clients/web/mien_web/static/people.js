// How people are named and coloured, and times written, the same all over the page.

const COLOURS = ["#5eead4", "#f9a8d4", "#fde047", "#a5b4fc", "#bef264", "#fdba74", "#7dd3fc", "#d8b4fe"];

export const numberOf = (face, index) => face.track ?? index + 1;
export const colourOf = (number) => COLOURS[(number - 1) % COLOURS.length];

/** As a player shows it. */
export const clock = (seconds) => new Date(1000 * Math.round(seconds)).toISOString().slice(11, 19).replace(/^00:0?|^0/, "");

/** A copy of a template's element, in the person's colour. */
export function elementFor(template, number) {
  const element = document.getElementById(template).content.firstElementChild.cloneNode(true);
  element.style.setProperty("--person", colourOf(number));
  return element;
}
