"""Draws a result over its picture."""

from collections.abc import Iterable, Sequence
from typing import Any

import cv2
import numpy as np

from mien.geometry import Array, bounding_boxes
from mien.landmarks import CLOSED_LINES, OPEN_LINES
from mien.pipeline.outputs import Face

_Colour = tuple[int, int, int]

_COLOURS = (64, 224, 160), (255, 184, 64), (96, 176, 255), (255, 112, 160), (200, 144, 255), (240, 232, 96)
_FRACTION_BITS = 4
_FONT = cv2.FONT_HERSHEY_SIMPLEX


def draw_faces(rgb: Array, faces: list[Face], triangles: Array | None = None, ibug: bool = True) -> Array:
    """A copy of the picture with boxes, landmarks and labels, and with the mesh if its triangles are given."""
    canvas = rgb.copy()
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
        _write(canvas, _caption(face), x, y + height + thickness, max(size / 330, 0.36), colour)
    return canvas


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


def _write(canvas: Array, lines: list[str], x: int, y: int, scale: float, colour: _Colour) -> None:
    step = round(36 * scale)
    y = min(y, len(canvas) - step * len(lines))
    for row, line in enumerate(lines):
        (width, _), _ = cv2.getTextSize(line, _FONT, scale, 1)
        cv2.rectangle(canvas, (x, y + row * step, width + 5, step), (24, 24, 24), cv2.FILLED)
        cv2.putText(canvas, line, (x + 2, y + row * step + round(0.75 * step)), _FONT, scale, colour, 1, cv2.LINE_AA)
