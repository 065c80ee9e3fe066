"""Chooses the frames that a summary needs."""

import math
from collections import deque

# Talking, nods and shakes are read as well at 10 to 13 frames a second as at more.
_SHORTEST_STEP_S = 0.075
# No codec reorders more frames than this.
_REORDERED = 16


class Thinning:
    """Cuts time into steps of a whole number of frames, and keeps the first frame of each."""

    def __init__(self, fps: float) -> None:
        self._fps, self._frames_a_step = fps, math.ceil(_SHORTEST_STEP_S * fps)
        self._packets: deque[tuple[int, float]] = deque(maxlen=_REORDERED)
        self._kept: int | None = None

    def may_keep(self, time: float) -> bool:
        """Asked of each packet, in the order of decoding, in which an earlier frame can be still to come."""
        step = self._step(time)
        beaten = any(other == step and earlier < time for other, earlier in self._packets)
        self._packets.append((step, time))
        return not beaten

    def keeps(self, time: float) -> bool:
        """Asked of each decoded frame, in the order of showing."""
        last, self._kept = self._kept, self._step(time)
        return last != self._kept

    def _step(self, time: float) -> int:
        return round(time * self._fps) // self._frames_a_step
