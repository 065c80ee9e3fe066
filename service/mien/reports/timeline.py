"""A picture of who was present, facing and talking, and when."""

import cv2
import numpy as np

from mien.geometry import Array
from mien.pipeline.outputs import FrameResult

_BINS, _MOST_TRACKS, _MOST_ROWS = 1024, 256, 50
_STATES = {"present": (176, 186, 198), "facing": (48, 120, 214), "talking": (236, 128, 32)}
_LEFT, _TOP, _BAND, _ROW = 70, 44, 10, 42
_INK, _PAPER = (40, 40, 40), 255
_TICKS_S = 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600


class Timeline:
    """Keeps a fixed number of time bins, which grow wider as the video grows longer."""

    def __init__(self) -> None:
        self._bin_s, self._end = 0.01, 0.0
        self._frames = np.zeros(_BINS, np.float32)
        self._counts: dict[int | None, Array] = {}

    def add(self, result: FrameResult) -> None:
        while result.time >= _BINS * self._bin_s:
            self._bin_s *= 2
            for counts in self._frames, *self._counts.values():
                counts[..., : _BINS // 2] = counts[..., ::2] + counts[..., 1::2]
                counts[..., _BINS // 2 :] = 0
        column, self._end = int(result.time / self._bin_s), result.time
        self._frames[column] += 1
        for face in result.faces:
            if face.track not in self._counts:
                self._keep_longest(_MOST_TRACKS - 1)
                self._counts[face.track] = np.zeros((len(_STATES), _BINS), np.float32)
            facing, talking, *_ = face.signals or (False, False)
            self._counts[face.track][:, column] += 1, facing, bool(talking)

    def draw(self) -> Array:
        self._keep_longest(_MOST_ROWS)
        bottom = _TOP + _ROW * len(self._counts)
        canvas = np.full((bottom + 30, _LEFT + _BINS + 40, 3), _PAPER, np.uint8)
        for index, (name, colour) in enumerate(_STATES.items()):
            cv2.rectangle(canvas, (_LEFT + 110 * index, 14, 14, 14), colour, cv2.FILLED)
            _label(canvas, name, _LEFT + 110 * index + 20, 26)
        tick_s = next((step for step in _TICKS_S if self._end / step <= 12), self._end / 12)
        for time in np.arange(0, self._end + 1e-6, tick_s):
            x = _LEFT + round(time / max(self._end, 1e-6) * _BINS)
            cv2.line(canvas, (x, _TOP - 4), (x, bottom), (228, 228, 228))
            _label(canvas, f"{time // 60:.0f}:{time % 60:02.0f}" if tick_s >= 1 else f"{time:g} s", x - 12, bottom + 18)
        # Each column of the picture shows the last bin before it that has a frame.
        filled = np.maximum.accumulate(np.where(self._frames > 0, np.arange(_BINS), 0))
        bins = filled[np.linspace(0, self._end / self._bin_s, _BINS).astype(int)]
        for row, (track, counts) in enumerate(self._counts.items()):
            _label(canvas, f"#{track}", 12, _TOP + _ROW * row + 20)
            shares = counts[:, bins, None] / np.maximum(self._frames[bins, None], 1)
            for state, colour in enumerate(_STATES.values()):
                band = canvas[_TOP + _ROW * row + _BAND * state :][: _BAND - 1, _LEFT : _LEFT + _BINS]
                band[:] = band + shares[state] * (np.array(colour) - band)
        return canvas

    def _keep_longest(self, count: int) -> None:
        while len(self._counts) > count:
            del self._counts[min(self._counts, key=lambda track: self._counts[track][0].sum())]


def _label(canvas: Array, text: str, x: int, y: int) -> None:
    cv2.putText(canvas, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, 0.45, _INK, 1, cv2.LINE_AA)
