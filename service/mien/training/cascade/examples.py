"""Windows to learn from: heads and eyes that are never twice the same, and what the cascade still mistakes for them."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from mien.geometry import Aligner, Array, apply, compose, invert, overlaps, square_affine
from mien.kernels.cascade import WINDOW, Cascade
from mien.landmarks import eye_centres
from mien.thesis.cascade_windows import HEAD_PIXELS, HEAD_SPAN, RISE, eye_stripe, scan
from mien.training.augmentation import Augmenter, pick
from mien.training.data import Sample
from mien.training.portraits import Portrait, make_template

_MOST_PER_BACKDROP = 10
_FACE_PARTS = 0.15


class Backdrop(NamedTuple):
    """A picture in which a window is negative unless it overlaps one of the boxes by more than `most_overlap`."""

    grey: Array
    boxes: Array
    most_overlap: float
    step: int


class WindowSampler:
    def __init__(self, rng: Generator, portraits: list[Portrait], scenes: list[Sample]) -> None:
        self._rng = rng
        self._augment = Augmenter(rng)
        self._scenes = scenes
        shapes = np.stack([portrait.shape for portrait in portraits])
        heads = Aligner(make_template(portraits) / HEAD_SPAN)(shapes)
        self._faces = list(zip([portrait.picture for portrait in portraits], heads, eye_centres(shapes), strict=True))

    def head(self) -> Array:
        """As far off as the nearest window of a scan may be."""
        picture, head, _ = pick(self._rng, self._faces)
        raised = compose(head, square_affine(0, -RISE, 1))
        return picture.crop(self._augment.jitter(raised, 0.021, 0.048, 7, 0.03), WINDOW)

    def eye(self) -> Array:
        """Left and right eyes are one class (thesis 3.3.2)."""
        picture, head, eyes = pick(self._rng, self._faces)
        affine = np.column_stack([head[:, :2] * WINDOW / HEAD_PIXELS, eyes[self._rng.integers(2)]])
        # The stripe of a small face is enlarged, and so blurred.
        detail = min(int(self._rng.integers(WINDOW // 2, 3 * WINDOW)), WINDOW)
        return cv2.resize(picture.crop(self._augment.jitter(affine, 0.018, 0.08, 8, 0.03), detail), (WINDOW, WINDOW))

    def scene(self) -> Backdrop:
        scene = pick(self._rng, self._scenes)
        scale = float(self._augment.log_uniform(0.1, 1))
        grey, boxes = scene.picture.scaled(scale), scene.boxes * scale
        if self._rng.random() < 0.5:
            grey = np.ascontiguousarray(grey[:, ::-1])
            boxes[:, 0] = grey.shape[1] - boxes[:, 0] - boxes[:, 2]
        return Backdrop(grey, boxes, 0.2, 2)

    def no_head(self) -> Backdrop:
        """A scene, or a face so large that a window holds only a part of it, which scenes are short of."""
        if self._rng.random() > _FACE_PARTS:
            return self.scene()
        picture, head, _ = pick(self._rng, self._faces)
        size = round(WINDOW * self._augment.log_uniform(2, 7))
        return Backdrop(picture.crop(self._augment.jitter(head, 0.1, 0, 9), size), np.empty((0, 4)), 0, 2)

    def no_eye(self) -> Backdrop:
        """The rest of the stripe, down to windows that miss an eye by four pixels."""
        picture, head, eyes = pick(self._rng, self._faces)
        grey, to_picture = eye_stripe(picture, self._augment.jitter(head, 0.04, 0.09, 9))
        corners = apply(invert(to_picture), eyes) - WINDOW / 2
        return Backdrop(grey, np.column_stack([corners, np.full((2, 2), WINDOW)]), 0.72, 1)


def mine(rng: Generator, cascade: Cascade, backdrop: Callable[[], Backdrop], count: int, tries: int) -> Array:
    """About `count` negative windows that pass the cascade, or as many as `tries` backdrops hold."""
    windows: list[Array] = []
    for _ in range(tries):
        if len(windows) >= count:
            break
        grey, boxes, most_overlap, step = backdrop()
        hits = scan(cascade, grey, step)
        hits = hits[rng.choice(len(hits), min(len(hits), 8 * _MOST_PER_BACKDROP), replace=False), :4]
        false = hits[overlaps(hits, boxes).max(1, initial=0) <= most_overlap][:_MOST_PER_BACKDROP]
        windows += [grey[y : y + WINDOW, x : x + WINDOW].copy() for x, y in false[:, :2].astype(int)]
    return np.array(windows, np.uint8).reshape(-1, WINDOW, WINDOW)
