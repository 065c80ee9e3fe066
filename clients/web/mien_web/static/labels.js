// Finds each face's label a place where it hides no other label.

const WIDEST = 3; // times the face: a wider label would not be seen to belong to it

const overlap = (a, b) => a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;

/**
 * Each face has a `box`, and the sizes of a `short` and a `long` label. Returns for each a rectangle that says whether
 * it is `long`, or nothing if there is no room. Earlier faces come first, and the `picked` one always has its words.
 */
export function placeLabels(faces, frame) {
  const places = [];
  const find = (index, length, avoided) => {
    const { box, [length]: { width, height } } = faces[index];
    const x = Math.max(Math.min(box.x + (box.width - width) / 2, frame.width - width), 0);
    const others = [...places.filter((place, other) => place && other !== index), ...avoided];
    return [box.y - height - 2, box.y + box.height + 2, box.y + box.height - height]
      .map((y) => ({ x, y: Math.max(Math.min(y, frame.height - height), 0), width, height, long: length === "long" }))
      .find((place) => !others.some((other) => overlap(place, other)));
  };
  const otherFaces = (index) => faces.filter((_, other) => other !== index).map(({ box }) => box);
  const picked = faces.findIndex((face) => face.picked);
  if (picked >= 0) places[picked] = find(picked, "long", []);
  // Everybody gets a number before anybody gets words.
  faces.forEach((_, index) => (places[index] ??= find(index, "short", otherFaces(index)) ?? find(index, "short", [])));
  faces.forEach(({ box, long }, index) => {
    if (index === picked || long.width > WIDEST * box.width) return;
    places[index] = find(index, "long", otherFaces(index)) ?? places[index];
  });
  return places;
}
