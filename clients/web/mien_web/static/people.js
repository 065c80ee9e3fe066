// How a person is named and coloured, the same in the picture, the cards and the timeline.

const COLOURS = ["#5eead4", "#f9a8d4", "#fde047", "#a5b4fc", "#bef264", "#fdba74", "#7dd3fc", "#d8b4fe"];

export const numberOf = (face, index) => face.track ?? index + 1;
export const colourOf = (number) => COLOURS[(number - 1) % COLOURS.length];

/** A copy of a template's element, in the person's colour. */
export function elementFor(template, number) {
  const element = document.getElementById(template).content.firstElementChild.cloneNode(true);
  element.style.setProperty("--person", colourOf(number));
  return element;
}
