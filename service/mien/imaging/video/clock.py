"""Turns the stamps in a container into times that only go forward."""

import math

# A longer step back is a clock that has started again, as where two recordings are joined.
_RESTART_S = 1.0
_LEAST_STEP_S = 0.001


class FrameClock:
    """`shift` is what it adds to a stamp, once the first frame has set it `running`."""

    def __init__(self, fps: float) -> None:
        self.running, self.shift = False, 0.0
        self._interval, self._time = 1 / fps, -1 / fps
        self._stamp = math.inf

    def time_of(self, stamp: float | None) -> float:
        """A frame with no stamp, as in a bare stream, or with one that stands still, comes at the usual rate."""
        time = self._time + self._interval
        if stamp is not None:
            if stamp < self._stamp - _RESTART_S:
                self.shift = time - stamp
            elif stamp > self._stamp:
                time = max(stamp + self.shift, self._time + _LEAST_STEP_S)
            self._stamp = stamp
        self.running, self._time = True, time
        return round(time, 6)
