"""A picture of who was present, facing and talking, and when."""

import cv2
import numpy as np

from mien.geometry import Array
from mien.reports.meeting import Meeting

_WIDTH, _MOST_ROWS = 1024, 50
_STATES = {"present": (176, 186, 198), "facing": (48, 120, 214), "talking": (236, 128, 32)}
_LEFT, _TOP, _BAND, _ROW = 70, 44, 10, 42
_INK, _PAPER = (40, 40, 40), 255


def draw_timeline(meeting: Meeting) -> Array:
    longest = sorted(meeting.rows(), key=lambda row: -row.person["present_s"])[:_MOST_ROWS]
    bottom = _TOP + _ROW * len(longest)
    canvas = np.full((bottom + 30, _LEFT + _WIDTH + 40, 3), _PAPER, np.uint8)

    def column(time: float) -> int:
        return _LEFT + round(time / max(meeting.duration_s, 1e-6) * _WIDTH)

    for index, (name, colour) in enumerate(_STATES.items()):
        cv2.rectangle(canvas, (_LEFT + 110 * index, 14, 14, 14), colour, cv2.FILLED)
        _label(canvas, name, _LEFT + 110 * index + 20, 26)
    for time in meeting.ticks():
        cv2.line(canvas, (column(time), _TOP - 4), (column(time), bottom), (228, 228, 228))
        _label(canvas, meeting.clock(time), column(time) - 12, bottom + 18)
    for index, row in enumerate(sorted(longest, key=lambda row: row.person["track"])):
        _label(canvas, f"#{row.person['track']}", 12, _TOP + _ROW * index + 20)
        for band, (name, colour) in enumerate(_STATES.items()):
            top = _TOP + _ROW * index + _BAND * band
            for start, end in row.spans[name]:
                canvas[top : top + _BAND - 1, column(start) : column(end) + 1] = colour
    return canvas


def _label(canvas: Array, text: str, x: int, y: int) -> None:
    cv2.putText(canvas, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, 0.45, _INK, 1, cv2.LINE_AA)
