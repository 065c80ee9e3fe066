"""Finds the to and fro in a noisy measurement. Talking, nodding and shaking are all made of it."""

from collections import deque

# Bounds the work for frames whose times hardly advance.
_MOST_REMEMBERED = 120


class Strokes:
    """Counts a bout of strokes: quick moves in alternating directions, with no long pause between them."""

    def __init__(self, slowest: float, pause: float) -> None:
        self._slowest, self._pause = slowest, pause
        self._origin = self._reached = 0.0
        self._recent: deque[tuple[float, float]] = deque(maxlen=_MOST_REMEMBERED)
        self._direction = 0
        self.count = 0
        self.moved_at = -float("inf")

    def update(self, time: float, value: float, least: float) -> bool:
        """Whether a stroke has just begun: a move of `least` within `slowest` seconds, against the last one."""
        if time - self.moved_at > self._pause:
            self.count = self._direction = 0
        while self._recent and time - self._recent[0][0] > self._slowest:
            self._recent.popleft()
        self._recent.append((time, value))
        levels = [level for _, level in self._recent]
        rise, fall = value - min(levels), max(levels) - value
        # Once a stroke counts, any further progress keeps it going, so its turning point is never lost.
        onward = self._direction * (value - levels[0]) > least / 4 and (rise if self._direction < 0 else fall) == 0
        # Settling back from an overshoot is no stroke.
        if self.count == 1:
            least = min(max(least, abs(self._reached - self._origin) / 2), 2.5 * least)
        if max(rise, fall) < least and not onward:
            return False
        self._recent.clear()
        self._recent.append((time, value))
        self.moved_at, self._reached = time, value
        direction = 1 if rise > fall else -1
        if direction == self._direction:
            return False
        self._direction, self._origin = direction, value - rise if direction > 0 else value + fall
        self.count += 1
        return True
