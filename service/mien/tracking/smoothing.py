"""Steadies one person's results: smooth landmarks and angles, and attributes that settle."""

import math
from collections.abc import Iterable

from mien.geometry import Array
from mien.kernels.tracking import steady_angles, steady_shape

# What a fit wobbles by on a still face: shares of the crop's side, and degrees.
_HEAD_NOISE, _PART_NOISE, _ANGLE_NOISE, _GAZE_NOISE = 0.006, 0.016, 1.5, 6.0
_RESTING_LAG_S = 0.25

_LOOK_EVERY_S = 0.15
_PASSING_GAIN = 0.85
# These are final after this many perfect looks, or more poor ones. Any other label may change at any time.
_LASTING = "gender", "age"
_ENOUGH_LOOKS = 8


class Smoother:
    def __init__(self, shape: Array, angles: Array, part_starts: Array) -> None:
        self.shape, self.angles, self._part_starts = shape.copy(), angles.copy(), part_starts
        self._gaze: Array | None = None

    def update(self, shape: Array, angles: Array, side: float, elapsed: float) -> None:
        self._resting = resting = 1 - math.exp(-elapsed / _RESTING_LAG_S)
        steady_shape(self.shape, shape, self._part_starts, _HEAD_NOISE * side, _PART_NOISE * side, resting)
        steady_angles(self.angles, angles, _ANGLE_NOISE, resting)

    def steady_gaze(self, gaze: Array) -> None:
        """In place, after `update`. One that is unknown stays so."""
        if math.isnan(gaze[0]):
            return
        self._gaze = gaze.copy() if self._gaze is None else self._gaze
        steady_angles(self._gaze, gaze, _GAZE_NOISE, self._resting)
        gaze[:] = self._gaze


class RunningDecisions:
    """The weighted means of the SVMs' decisions on a person's gender, age, expression and other labels."""

    def __init__(self, attributes: Iterable[str], number: int) -> None:
        self.means: dict[str, Array] = {}
        self._attributes = list(attributes)
        # People who enter together take their later looks on different frames.
        self._head_start = number % 4 / 4 * _LOOK_EVERY_S
        self.looks = 0.0
        self._looked_at = -math.inf

    @property
    def settled(self) -> bool:
        return self.looks >= _ENOUGH_LOOKS

    def wanted(self, time: float) -> list[str]:
        """The attributes that are due for another look."""
        return self._open() if time - self._looked_at >= _LOOK_EVERY_S else []

    def add(self, time: float, decisions: dict[str, Array], confidence: float, angles: Array, side: float) -> None:
        """Take in a look. One at a large, well-fitted, frontal face counts most."""
        weight = 1e-3 + confidence * math.exp(-((math.hypot(angles[0], angles[1]) / 30) ** 2)) * min(side / 64, 1)
        attributes = self._open()
        self.looks += weight
        fresh = time - self._looked_at > 4 * _LOOK_EVERY_S
        for name in attributes:
            share = weight / self.looks if name in _LASTING else 1 if fresh else _PASSING_GAIN
            self.means[name] = (1 - share) * self.means.get(name, 0) + share * decisions[name]
        self._looked_at, self._head_start = time - self._head_start, 0

    def _open(self) -> list[str]:
        return [name for name in self._attributes if not (self.settled and name in _LASTING and name in self.means)]
