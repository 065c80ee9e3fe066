"""What one person is doing: facing the camera, talking, blinking, nodding, shaking the head. Times are seconds."""

import math
from collections import deque

import numpy as np

from mien.geometry import Array
from mien.kernels.tracking import spans
from mien.landmarks import CHIN, LOWER_INNER_LIP, LOWER_LIDS, NOSE_BRIDGE, UPPER_INNER_LIP, UPPER_LIDS
from mien.results import Signals

# Pairs of landmarks, for the eyes' opening and width, the lip gap and the face's height.
_SPANS = np.array(
    [
        np.column_stack([UPPER_LIDS, LOWER_LIDS]),
        [(36, 39), (42, 45)] * 2,
        np.column_stack([UPPER_INNER_LIP, LOWER_INNER_LIP])[[0, 1, 1, 2]],
        [(NOSE_BRIDGE, CHIN)] * 4,
    ]
)
# Lips and angles read from a worse fit than this are mostly noise.
_TRUSTED = 0.8
# Bounds the work for frames whose times hardly advance.
_MOST_REMEMBERED = 120

# Wide enough for a laptop, whose camera looks up at a face that looks at the screen.
_FACING_DEGREES, _FACING_SLACK = 25, 3

# Lip gaps are shares of the face's height, from the bridge of the nose to the chin.
_LIP_STROKE, _LIP_NOISE_PIXELS = 0.018, 1.4
_TALK_HOLD_S = 0.35
# Lips are read no more often than a slow stream shows them, so that every frame rate finds the same strokes.
_LIP_READING_S = 0.075
# Speech shuts the lips only for an instant, so lips that stay shut end it sooner.
_LIPS_SHUT, _SHUT_HOLD_S = 0.025, 0.13

# An eye's opening is a share of its width.
_EYE_SHUT, _EYE_SHUT_SHARE, _EYE_MEMORY_S = 0.13, 0.6, 5

_NOD_DEGREES, _SHAKE_DEGREES, _GESTURE_S = 3.5, 8, 1.0
# In pixels. The angles of a smaller face are noisier, so its gestures must be larger.
_STEADY_HEIGHT = 50


class Behaviour:
    def __init__(self) -> None:
        self.signals = Signals(facing=False, talking=False, eyes_open=True)
        self._lips = Strokes(slowest=0.33, pause=0.5)
        self._pitch, self._yaw = Strokes(slowest=0.42, pause=0.35), Strokes(slowest=0.35, pause=0.35)
        self._angles: deque[tuple[float, float, float]] = deque(maxlen=_MOST_REMEMBERED)
        self._reported: set[str] = set()
        self._usual_eye = 0.0
        self._parted_at = self._read_at = -math.inf

    def update(self, time: float, elapsed: float, landmarks: Array, angles: Array, confidence: float) -> list[str]:
        """Take in a face with iBUG's landmarks. Returns the gestures that it completes."""
        yaw, pitch, _ = angles.tolist()
        opening, width, lips, height = (span + 1e-6 for span in spans(landmarks, _SPANS).tolist())
        trusted = confidence > _TRUSTED
        self._watch_face(time, elapsed, yaw, pitch, opening / width, lips / height if trusted else None, height)
        return self._gestures(time, yaw, pitch, height) if trusted else []

    def _watch_face(
        self, time: float, elapsed: float, yaw: float, pitch: float, eye: float, lips: float | None, height: float
    ) -> None:
        """Update `signals` from the angles, the eyes' opening, the lip gap if known, and the face's height."""
        slack = _FACING_SLACK if self.signals.facing else 0
        facing = max(abs(yaw), abs(pitch)) < _FACING_DEGREES + slack

        # A mouth that opens or smiles moves once; speech keeps reversing.
        if lips is not None:
            if time - self._read_at >= _LIP_READING_S:
                self._read_at = time
                self._lips.update(time, lips, max(_LIP_STROKE, _LIP_NOISE_PIXELS / height))
            self._parted_at = time if lips > _LIPS_SHUT else self._parted_at
        talking = self._lips.count >= 2 and time - self._lips.moved_at <= _TALK_HOLD_S
        talking &= time - self._parted_at <= _SHUT_HOLD_S

        eyes_open = eye > max(_EYE_SHUT, _EYE_SHUT_SHARE * self._usual_eye)
        if eyes_open:
            self._usual_eye += (eye - self._usual_eye) * (
                1 - math.exp(-elapsed / _EYE_MEMORY_S) if self._usual_eye else 1
            )
        self.signals = Signals(facing, talking, eyes_open)

    def _gestures(self, time: float, yaw: float, pitch: float, height: float) -> list[str]:
        """A nod is down and up, or up and down. A shake takes three strokes, since a glance aside has two.

        Each is reported once, however long it goes on.
        """
        self._angles.append((time, yaw, pitch))
        found = []
        for name, strokes, angle, least, needed in (
            ("nod", self._pitch, pitch, _NOD_DEGREES, 2),
            ("shake", self._yaw, yaw, _SHAKE_DEGREES, 3),
        ):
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
