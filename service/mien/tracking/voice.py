"""Whether a stream's sound holds a voice. Levels are decibels of full scale."""

import math
from collections import deque
from dataclasses import dataclass

from mien.imaging.video.loudness import HOP_S

_SILENT = -70.0
# Syllables rise far above the gaps between them, and steady noise and held notes do not.
_RISE, _FLOOR_S = 10.0, 1.5
# What is this much softer than the last seconds' loudest sound is a breath, an echo or a rustle.
_FAINT, _FADING_A_SECOND = 24.0, 2.0
# Speech has pauses as long as this.
_PAUSE_S = 0.2
# Levels are averaged over this many hops, which calms noise and clicks.
_SMOOTHED = 3


@dataclass
class Soundtrack:
    """What a stream that is resumed must know of its sound."""

    audible: bool = False  # until then it may prove silent throughout, and count as none


class Voice:
    def __init__(self, soundtrack: Soundtrack) -> None:
        self.soundtrack = soundtrack
        self.speaking: bool | None = None  # None without sound
        self.muted = False  # there is a soundtrack, but it has been silent so far
        self.level = 0.0  # from 0 in a pause to 1 at the loudest
        self._latest: deque[float] = deque(maxlen=_SMOOTHED)
        self._recent: deque[float] = deque(maxlen=round(_FLOOR_S / HOP_S))
        self._peak, self._pause_s = _SILENT, math.inf

    def hear(self, levels: list[float] | None) -> None:
        """Take in a frame's sound."""
        for level in levels or ():
            self._latest.append(max(level, _SILENT))
            if len(self._latest) == _SMOOTHED:
                self._add(sum(self._latest) / _SMOOTHED)
        self.muted = levels is not None and not self.soundtrack.audible
        self.speaking = None if levels is None or self.muted else self._pause_s <= _PAUSE_S

    def _add(self, level: float) -> None:
        self._recent.append(level)
        self._peak = max(level, self._peak - _FADING_A_SECOND * HOP_S)
        self.soundtrack.audible |= level > _SILENT + 3
        floor, faint = min(self._recent), self._peak - _FAINT
        self._pause_s = 0 if level > max(floor + _RISE, faint) else self._pause_s + HOP_S
        self.level = max(level - max(floor, faint), 0) / _FAINT
