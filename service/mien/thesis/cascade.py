"""The thesis's detector (chapter 3): one boosted cascade finds heads, and a second finds the eyes in each."""

import math
from collections.abc import Iterator

import numpy as np

from mien.bundle import Bundle
from mien.effort import expect
from mien.errors import BadOption
from mien.geometry import Aligner, Array, affine_degrees, affine_side, apply, box_centres, square_affine
from mien.imaging.pyramid import Pyramid
from mien.kernels.boxes import merge_detections
from mien.kernels.cascade import WINDOW, Cascade
from mien.landmarks import eye_centres
from mien.thesis.cascade_windows import HEAD_PIXELS, HEAD_SPAN, RISE, eye_stripe, scan

HEADS, EYES = "cascade-heads", "cascade-eyes"

# In a window's pixels: the narrowest face that it finds, the step to the next, and how far it may overhang the picture.
_NARROWEST, _STEP, _OVERHANG = 21, 2, 4
_SCALE_STEP = 1.2
_MOST_SCANNED_PIXELS = 25_000_000
_SECONDS_A_PIXEL = 1e-7  # with the smaller scales that follow
# Heads that only just pass the last stage are nearly all false.
_LEAST_MARGIN = 2
# In the stripe's pixels: the square by which hits merge into one eye (thesis 3.3.2), and how far apart two eyes lie.
_EYE_SIDE = 16
_EYE_DISTANCES = 0.26 * HEAD_PIXELS, 0.56 * HEAD_PIXELS
_MOST_ROLL = math.radians(35)


class CascadeDetector:
    def __init__(self, bundle: Bundle) -> None:
        self._heads, self._eyes = (Cascade(**bundle.arrays(name)) for name in (HEADS, EYES))
        template = bundle.arrays("template")
        self._align = Aligner(eye_centres(template["to_ibug"] @ template["points"]))

    def detect(self, picture: Pyramid, min_face: float) -> Array:
        """(n, 6) rows of x, y, width, height, score and clockwise roll in radians, strongest first.

        Each square is laid on the face's eyes, or is the head's own if they are not found.
        """
        faces = self.heads(picture, min_face)
        for face in faces:
            expect()
            if (eyes := self.eyes(picture, face)) is not None:
                affine = self._align(eyes)
                face[2:4] = HEAD_SPAN * affine_side(affine)
                face[:2], face[5] = affine[:, 2] - face[2:4] / 2, np.radians(affine_degrees(affine))
        return faces

    def parts(self, width: int, height: int, min_face: float) -> list[float]:
        """Its scan is not divided."""
        return [min_face]

    def run(self, picture: Pyramid, parts: list[float], least_logit: float, /) -> Array:
        return self.detect(picture, parts[0])

    def heads(self, picture: Pyramid, min_face: float) -> Array:
        """Upright detections, strongest first. A score is the margin over the last stage."""
        hits = [np.empty((0, 5), np.float32)]
        for scale in _scales(picture.width, picture.height, min_face):
            expect(_SECONDS_A_PIXEL * picture.width * picture.height * scale**2)
            grey = np.pad(picture.scaled(scale), _OVERHANG, "edge")
            found = scan(self._heads, grey, _STEP)
            found[:, :2] -= _OVERHANG + scale / 2
            found[:, 1] += RISE * WINDOW
            found[:, :4] /= scale
            hits.append(found)
        heads = _merged(np.concatenate(hits))
        heads[:, 4] -= self._heads.thresholds[-1]
        return heads[heads[:, 4] >= _LEAST_MARGIN]

    def eyes(self, picture: Pyramid, head: Array) -> Array | None:
        """The (2, 2) eye centres in a row of `heads`, the one on the picture's left first."""
        x, y = box_centres(head[:4])
        stripe, to_picture = eye_stripe(picture, square_affine(x, y, head[2]))
        hits = scan(self._eyes, stripe, 1)
        hits[:, :2] += (WINDOW - _EYE_SIDE) / 2
        hits[:, 2:4] = _EYE_SIDE
        pair = _best_pair(_merged(hits))
        return None if pair is None else apply(to_picture, pair)


def _merged(hits: Array) -> Array:
    """A scan's rows have no roll."""
    return merge_detections(np.pad(hits, [(0, 0), (0, 1)]))


def _scales(width: int, height: int, min_face: float) -> Iterator[float]:
    least_allowed = _NARROWEST * math.sqrt(width * height / _MOST_SCANNED_PIXELS)
    if min_face < least_allowed:
        raise BadOption(
            f"With the cascade, `min_face` must be at least {math.ceil(least_allowed)} in a {width}×{height} image."
        )
    scale = _NARROWEST / min_face
    while min(width, height) * scale >= WINDOW - 2 * _OVERHANG:
        yield scale
        scale /= _SCALE_STEP


def _best_pair(eyes: Array) -> Array | None:
    """The centres of the two strongest detections that could be the eyes of one head."""
    centres = box_centres(eyes[:, :4])
    across, down = (centres[None] - centres[:, None]).transpose(2, 0, 1)
    distances, (least, most) = np.hypot(across, down), _EYE_DISTANCES
    left, right = ((least < distances) & (distances < most) & (abs(np.arctan2(down, across)) < _MOST_ROLL)).nonzero()
    if not len(left):
        return None
    best = (eyes[left, 4] + eyes[right, 4]).argmax()
    return centres[[left[best], right[best]]]
