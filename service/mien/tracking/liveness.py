"""Whether a face changes as only a living one can."""

import math
from contextlib import suppress

import cv2
import numpy as np

from mien.geometry import Array
from mien.imaging.pyramid import Pyramid
from mien.kernels.signals import deformation

# The crop runs from the brows to the lower lip, so that it holds no background.
_SIDE, _INNER = 30, np.array([[0.58, 0, 0], [0, 0.58, -0.04], [0, 0, 1]], np.float32)
# From the crop's pixels to the face's affine.
_PIXELS = _INNER @ np.array([[1 / _SIDE, 0, 0.5 / _SIDE - 0.5], [0, 1 / _SIDE, 0.5 / _SIDE - 0.5], [0, 0, 1]])
_STEPS, _WHOLE = (cv2.TERM_CRITERIA_COUNT, 3, 0), np.ones((_SIDE, _SIDE), np.uint8)
_LOOK_EVERY_S, _LIVELY_EVERY_S = 0.3, 1.0
# More deformation than a codec makes of a picture that stays put, and of one that moves.
_CHANGE, _CHANGE_IN_MOTION = 1.2, 2.1
# A smaller face has more of the codec's noise in each pixel of the crop.
_CLEAR_SIDE = 60
# Shares of the face's side: how far it may move before the crop follows, and grow before it is another picture.
_SLACK, _RESIZED = 0.012, 1.15
# A picture changes once when it is covered, or replaced by a sharper copy. Life takes a second change within this.
_AGAIN_S = 7.0
# A frozen video changes by no more than these grey levels, but for its key frames.
_FROZEN, _FROZEN_S = 0.6, 4.0


class Liveness:
    def __init__(self) -> None:
        self._reference: Array | None = None
        self._alive = self._moved = False
        self._side = self._frozen_s = 0.0
        self._due_at = self._looked_at = self._changed_at = -math.inf

    @property
    def frozen(self) -> bool:
        return self._frozen_s >= _FROZEN_S

    def look(self, time: float, picture: Pyramid, affine: Array, blinking: bool) -> bool:
        """Whether the face has shown life. It looks a few times a second, and at once for a blink."""
        if time < self._due_at and not blinking:
            return False
        elapsed, side = time - self._looked_at, math.hypot(*affine[:, 0].tolist())
        self._looked_at, self._due_at = time, time + _LOOK_EVERY_S
        # A new size brings new detail and noise, which tell nothing.
        if self._reference is None or not self._side / _RESIZED < side < self._side * _RESIZED:
            self._affine, self._side, self._moved = affine.copy(), side, self._reference is not None
            self._reference = self._last = self._crop(picture)
            return False
        if cv2.norm(affine, self._affine, cv2.NORM_INF) > _SLACK * side:
            self._affine, self._moved = affine.copy(), True
        crop = self._crop(picture)
        same = cv2.norm(crop, self._last, cv2.NORM_INF) <= _FROZEN
        self._last, self._frozen_s = (
            crop,
            min(self._frozen_s + elapsed, 2 * _FROZEN_S) if same else self._frozen_s * 0.7,
        )
        if same or not self._differs(self._reference, side, blinking):
            return False
        if not self._alive:
            self._align(picture, self._reference)
            if not self._differs(self._reference, side, blinking):
                return False
        self._alive |= time - self._changed_at <= _AGAIN_S
        self._reference, self._side, self._moved, self._changed_at, self._frozen_s = self._last, side, False, time, 0
        if self._alive:
            self._due_at = time + _LIVELY_EVERY_S
        return self._alive

    def _differs(self, reference: Array, side: float, blinking: bool) -> bool:
        least = _CHANGE_IN_MOTION if self._moved and not (blinking or self._alive) else _CHANGE
        return deformation(reference, self._last) >= least * max(_CLEAR_SIDE / side, 1)

    def _align(self, picture: Pyramid, reference: Array) -> None:
        """Place the crop by its pixels. Landmarks lag a slow pan, and that can pass for a change."""
        with suppress(cv2.error):  # they are too unlike
            for _ in range(2):
                warp = np.eye(2, 3, dtype=np.float32)
                cv2.findTransformECC(reference, self._last, warp, cv2.MOTION_AFFINE, _STEPS, _WHOLE, 1)
                placed = self._affine @ _PIXELS @ np.vstack([warp, (0, 0, 1)]) @ np.linalg.inv(_PIXELS)
                self._moved |= math.dist(placed[:, 2], self._affine[:, 2]) > _SLACK / 2 * self._side
                self._affine = placed.astype(np.float32)
                self._last = self._crop(picture)

    def _crop(self, picture: Pyramid) -> Array:
        """It is sampled finely and then blurred, or a picture that moves would shimmer."""
        fine = picture.crop(self._affine @ _INNER, 2 * _SIDE).astype(np.float32)
        return cv2.GaussianBlur(cv2.resize(fine, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA), (5, 5), 0)
