"""Draws a result over its picture."""

import cv2
import numpy as np

from mien.geometry import Array, bounding_boxes
from mien.landmarks import CLOSED_LINES, OPEN_LINES
from mien.results import Face

_COLOURS = (64, 224, 160), (255, 184, 64), (96, 176, 255), (255, 112, 160), (200, 144, 255), (240, 232, 96)
_FRACTION_BITS = 4
_FONT = cv2.FONT_HERSHEY_SIMPLEX


def draw_faces(rgb: Array, faces: list[Face]) -> Array:
    canvas = rgb.copy()
    for index, face in enumerate(faces):
        box = face.box or (None if face.landmarks is None else bounding_boxes(face.landmarks))
        if box is None:
            continue
        x, y, width, height = (round(value) for value in box)
        colour, thickness = _COLOURS[(face.track or index) % len(_COLOURS)], max(width // 160, 1)
        cv2.rectangle(canvas, (x, y, width, height), colour, thickness)
        if face.landmarks is not None:
            points = np.round(face.landmarks * 2**_FRACTION_BITS).astype(np.int32)
            for lines, closed in (OPEN_LINES, False), (CLOSED_LINES, True):
                strokes = [points[line] for line in lines]
                cv2.polylines(canvas, strokes, closed, colour, thickness, cv2.LINE_AA, _FRACTION_BITS)
        _write(canvas, _caption(face), x, y + height + thickness, max(width / 330, 0.36), colour)
    return canvas


def _caption(face: Face) -> list[str]:
    who = [face.track and f"#{face.track}", face.gender and face.gender.label, face.age and f"{face.age.years:.0f}"]
    how = [face.expression and face.expression.label, face.pose and face.pose.label]
    doing = [face.signals.talking and "talking", not face.signals.eyes_open and "eyes shut"] if face.signals else []
    return [line for words in (who, how, doing) if (line := " ".join(str(word) for word in words if word))]


def _write(canvas: Array, lines: list[str], x: int, y: int, scale: float, colour: tuple[int, int, int]) -> None:
    step = round(36 * scale)
    y = min(y, len(canvas) - step * len(lines))
    for row, line in enumerate(lines):
        (width, _), _ = cv2.getTextSize(line, _FONT, scale, 1)
        cv2.rectangle(canvas, (x, y + row * step, width + 5, step), (24, 24, 24), cv2.FILLED)
        cv2.putText(canvas, line, (x + 2, y + row * step + round(0.75 * step)), _FONT, scale, colour, 1, cv2.LINE_AA)
