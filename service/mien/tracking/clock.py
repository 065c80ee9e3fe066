"""A stream's own time, which only ever goes forward, whatever its frames say."""

_LONGEST_FRAME_S = 2.0


class Clock:
    def __init__(self, fps: float) -> None:
        self.usual_step = 1 / fps
        self._last: float | None = None
        self.now = 0.0

    def advance(self, time: float) -> tuple[float, float]:
        """The seconds since the last frame, and how many of them this frame stands for.

        A step back in time, as when a file loops, is taken as an ordinary step. Nobody is present during a gap.
        """
        elapsed = 0.0 if self._last is None else time - self._last if time >= self._last else self.usual_step
        if 0 < elapsed <= _LONGEST_FRAME_S:
            self.usual_step = elapsed
        self._last = time
        self.now += elapsed
        return elapsed, min(elapsed, self.usual_step)
