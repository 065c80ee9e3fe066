"""Nods and shakes of the head. Times are seconds."""

import math
from collections import deque

from mien.tracking.tally import Gesture

# Bounds the work for frames whose times hardly advance.
_MOST_REMEMBERED = 120
_NOD_DEGREES, _SHAKE_DEGREES, _GESTURE_S = 3.5, 8, 1.0
# In pixels. The angles of a smaller face are noisier, so its gestures must be larger.
_STEADY_HEIGHT = 50


class Gestures:
    """A nod is down and up, or up and down. A shake takes three strokes, since a glance aside has two."""

    def __init__(self) -> None:
        self._pitch, self._yaw = Strokes(slowest=0.42, pause=0.35), Strokes(slowest=0.35, pause=0.35)
        self._angles: deque[tuple[float, float, float]] = deque(maxlen=_MOST_REMEMBERED)
        self._reported: set[Gesture] = set()

    def update(self, time: float, yaw: float, pitch: float, height: float) -> list[Gesture]:
        """Those that these angles complete. Each is reported once, however long it goes on."""
        self._angles.append((time, yaw, pitch))
        kinds: tuple[tuple[Gesture, Strokes, float, float, int], ...] = (
            ("nod", self._pitch, pitch, _NOD_DEGREES, 2),
            ("shake", self._yaw, yaw, _SHAKE_DEGREES, 3),
        )
        found = []
        for name, strokes, angle, least, needed in kinds:
            began = strokes.update(time, angle, least * max(_STEADY_HEIGHT / height, 1))
            if strokes.count < needed:
                self._reported.discard(name)
            elif began and name not in self._reported and self._main_gesture(time) == name:
                self._reported.add(name)
                found.append(name)
        return found

    def _main_gesture(self, time: float) -> str:
        """Turning the head disturbs its pitch, and the reverse, so only the larger movement counts."""
        _, yaws, pitches = zip(*(entry for entry in self._angles if time - entry[0] <= _GESTURE_S), strict=True)
        return "nod" if max(pitches) - min(pitches) > max(yaws) - min(yaws) else "shake"


class Strokes:
    """Counts a bout of strokes: quick moves in alternating directions, with no long pause between them."""

    def __init__(self, slowest: float, pause: float) -> None:
        self._slowest, self._pause = slowest, pause
        self._origin = self._reached = 0.0
        self._recent: deque[tuple[float, float]] = deque(maxlen=_MOST_REMEMBERED)
        self._direction = 0
        self.count = 0
        self.moved_at = -math.inf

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
