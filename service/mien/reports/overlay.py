"""Draws a result over its picture."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np

from mien.geometry import Array, bounding_boxes
from mien.landmarks import CLOSED_LINES, OPEN_LINES
from mien.pipeline.outputs import Face

_Colour = tuple[int, int, int]
_Rectangle = tuple[int, int, int, int]

_COLOURS = (64, 224, 160), (255, 184, 64), (96, 176, 255), (255, 112, 160), (200, 144, 255), (240, 232, 96)
_FRACTION_BITS, _LINE_HEIGHT = 4, 36
_FONT = cv2.FONT_HERSHEY_SIMPLEX


class _Caption(NamedTuple):
    lines: list[str]
    box: _Rectangle  # the face's
    scale: float
    colour: _Colour


def draw_faces(rgb: Array, faces: list[Face], triangles: Array | None = None, ibug: bool = True) -> Array:
    """A copy of the picture with boxes, landmarks and labels, and with the mesh if its triangles are given."""
    canvas, captions = rgb.copy(), []
    for index, face in enumerate(faces):
        box = face.box or (None if face.landmarks is None else bounding_boxes(face.landmarks))
        if box is None:
            continue
        x, y, width, height = (round(value) for value in box)
        size = min(width, max(canvas.shape[:2]))  # a forced fit may be far larger than the picture
        colour, thickness = _COLOURS[(face.track or index) % len(_COLOURS)], max(size // 160, 1)
        cv2.rectangle(canvas, (x, y, width, height), colour, thickness)
        if face.landmarks is not None:
            _draw_shape(canvas, face.landmarks, triangles, ibug, colour, thickness)
        captions.append(_Caption(_caption(face), (x, y, width, height + thickness), max(size / 330, 0.36), colour))
    _write_captions(canvas, captions)
    return canvas


def mark_cut_off(canvas: Array, count: int) -> None:
    line, scale = f"Only the {count} largest faces: raise max_faces", max(canvas.shape[1] / 1600, 0.36)
    place = 0, 0, canvas.shape[1], round(_LINE_HEIGHT * scale)
    _write(canvas, _Caption([line], place, scale, (255, 255, 255)), [line], place)


def _draw_shape(
    canvas: Array, shape: Array, triangles: Array | None, ibug: bool, colour: _Colour, thickness: int
) -> None:
    points = np.round(shape * 2**_FRACTION_BITS).astype(np.int32)

    def stroke(lines: Iterable[Any], closed: bool, colour: Sequence[float], thickness: int) -> None:
        cv2.polylines(canvas, [points[line] for line in lines], closed, colour, thickness, cv2.LINE_AA, _FRACTION_BITS)

    if triangles is not None:
        stroke(triangles, True, [0.6 * level for level in colour], max(thickness // 2, 1))
    if ibug:
        stroke(OPEN_LINES, False, colour, thickness)
        stroke(CLOSED_LINES, True, colour, thickness)
    else:  # which points of another scheme are neighbours is unknown, so each is a dot
        stroke(([point, point] for point in range(len(shape))), False, colour, thickness + 2)


def _caption(face: Face) -> list[str]:
    who = [face.track and f"#{face.track}", face.gender and face.gender.label, face.age and f"{face.age.years:.0f}"]
    how = [face.expression and face.expression.label, face.pose and face.pose.label]
    signals = face.signals
    doing = [signals.talking and "talking", signals.eyes_open is False and "eyes shut"] if signals else []
    own = [f"{name}: {label.label}" for name, label in (face.labels or {}).items()]
    return [line for words in (who, how, own, doing) if (line := " ".join(str(word) for word in words if word))]


def _write_captions(canvas: Array, captions: list[_Caption]) -> None:
    """In a crowd a label shrinks, and is left out before it would touch another."""
    faces, labels = np.zeros(canvas.shape[:2], np.uint8), np.zeros(canvas.shape[:2], bool)
    for caption in captions:
        _inside(faces, caption.box)[:] += 1
    for caption in captions:
        _inside(faces, caption.box)[:] -= 1  # it may lie on its own face
        free = [each for each in _places(caption, canvas.shape) if not _inside(labels, each[1]).any()]
        if free:
            lines, place = next((each for each in free if not _inside(faces, each[1]).any()), free[-1])
            _inside(labels, place)[:] = True
            _write(canvas, caption, lines, place)
        _inside(faces, caption.box)[:] += 1


def _places(caption: _Caption, shape: Sequence[int]) -> Iterator[tuple[list[str], _Rectangle]]:
    """Ever fewer lines below the face or above it, and at last the first line on its chin."""
    x, y, _, face_height = caption.box
    widths = [cv2.getTextSize(line, _FONT, caption.scale, 1)[0][0] + 5 for line in caption.lines]
    for count in range(len(widths), 0, -1):
        width, height = max(widths[:count]), count * round(_LINE_HEIGHT * caption.scale)
        for top in y + face_height, y - height, *([y + face_height - height] if count == 1 else []):
            corner = max(min(x, shape[1] - width), 0), max(min(top, shape[0] - height), 0)
            yield caption.lines[:count], (*corner, width, height)


def _inside(pixels: Array, rectangle: _Rectangle) -> Array:
    x, y, width, height = rectangle
    return pixels[max(y, 0) : max(y + height, 0), max(x, 0) : max(x + width, 0)]


def _write(canvas: Array, caption: _Caption, lines: list[str], place: _Rectangle) -> None:
    (x, y, _, height), scale = place, caption.scale
    step = height // len(lines)
    for row, line in enumerate(lines):
        top, ((width, _), _) = y + row * step, cv2.getTextSize(line, _FONT, scale, 1)
        cv2.rectangle(canvas, (x, top, width + 5, step), (24, 24, 24), cv2.FILLED)
        cv2.putText(canvas, line, (x + 2, top + round(0.75 * step)), _FONT, scale, caption.colour, 1, cv2.LINE_AA)
