"""A stream's own time, which only ever goes forward, whatever its frames say."""

# A longer step is a gap, in which nobody is present, unless the one before was about as long.
_LONGEST_STEP_S, _ALIKE = 2.0, 2.5
# A frame that is behind by less than this was overtaken, unless many in a row are.
_OVERTAKEN_S, _MOST_OVERTAKEN = 0.5, 8
# A longer step is a change of clock, as from zero to the epoch.
_OTHER_CLOCK_S = 86_400


class Clock:
    def __init__(self, fps: float) -> None:
        self.now = 0.0
        self.usual_step = 1 / fps
        self.last: float | None = None
        self._newest = self._borrowed = self._gap = 0.0
        self._overtaken = 0

    def advance(self, time: float) -> tuple[float, float]:
        """The seconds since the last frame, and those that this frame stands for."""
        first = self.now == 0
        elapsed = self._step(time)
        self.now += elapsed
        if elapsed == 0:
            return 0, 0
        gap, self._gap = self._gap, 0
        if elapsed <= max(_LONGEST_STEP_S, _ALIKE * self.usual_step * (gap == 0)):
            self.usual_step = elapsed
            return elapsed, elapsed
        if gap / _ALIKE <= elapsed <= gap * _ALIKE:  # the frames are slow, so the last gap was none either
            self.usual_step = elapsed
            return elapsed, gap + elapsed
        self._gap = elapsed
        if first:  # until the pace is known, nobody is said to have left
            self.usual_step = elapsed
        return elapsed, 0

    def go_on_from(self, now: float, last: float, usual_step: float) -> None:
        self.now, self.last, self._newest, self.usual_step = now, last, last, usual_step

    def _step(self, time: float) -> float:
        """A time that stands still or jumps back borrows an ordinary step. It is repaid if the old times go on."""
        last, self.last = self.last, time
        ahead = time - self._newest
        if last is None or ahead > _OTHER_CLOCK_S:
            self._newest, self._borrowed = time, 0
            return 0 if last is None else min(self.usual_step, _LONGEST_STEP_S)
        if ahead > 0:
            repaid = min(ahead, self._borrowed)
            self._newest, self._borrowed, self._overtaken = time, self._borrowed - repaid, 0
            return ahead - repaid
        if time != last and -ahead <= _OVERTAKEN_S and self._overtaken < _MOST_OVERTAKEN and not self._borrowed:
            self._overtaken += 1
            return 0
        step = time - last if 0 < time - last <= _LONGEST_STEP_S else self.usual_step
        self._borrowed += step
        if self._borrowed > _LONGEST_STEP_S + self.usual_step:  # they will not, as when a file loops
            self._newest, self._borrowed = time, 0
        return step
