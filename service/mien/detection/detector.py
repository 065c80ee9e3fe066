"""Finds boxes that may hold a face. It is generous: the fit has the last word."""

import math
from bisect import bisect
from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple, Protocol

import numpy as np

from mien.effort import expect
from mien.errors import BadOption
from mien.geometry import Array
from mien.imaging.pyramid import Pyramid
from mien.kernels.backend import CPU, Backend
from mien.kernels.boxes import into_blocks, merge_detections, read_grid
from mien.kernels.pixels import frozen

STRIDES = 8, 16
# The network knows faces up to about 60° from upright. The others are found by turning the picture.
UPRIGHT, TURNED = (0,), (1, 2, 3)
TURNED_WIDTH = 2  # times `min_face`, so that all three turns together cost less than the upright one

_SURE_LOGIT, _LIKELY_LOGIT, _LEAST_LOGIT = 0.0, -1.5, -2.5
# In the network's pixels: it finds faces from this width, and up to seven times this.
NARROWEST = 16
_SCALE_STEP = 4
_STRIP_OVERLAP, _PART_WIDTH = 64, 384
# A taller view is cut into bands, each scaled by itself.
_TALLEST, _BAND_HEIGHT, _BAND_OVERLAP = 2048, 512, 128
_MOST_SCANNED_PIXELS = 50_000_000
_SECONDS_A_PIXEL = 1e-8


class Scan(NamedTuple):
    """One run of the network, over a part of the picture at some scale."""

    scale: float
    left: int
    right: int
    top: int
    bottom: int
    least_size: float
    turns: int  # quarter turns against the clock, which bring upright a face that is rolled with it


class Scanner(Protocol):
    """Either detector. A stream spreads the work over its frames, by running a few of the parts on each."""

    def detect(self, picture: Pyramid, min_face: float) -> Array: ...

    def parts(self, width: int, height: int, min_face: float) -> list[Any]: ...

    def run(self, picture: Pyramid, parts: list[Any], least_logit: float, /) -> Array: ...


def default_min_face(width: int, height: int) -> float:
    """32 pixels from 640×480 to full HD; less in smaller pictures, and more in larger ones."""
    pixels = width * height
    return max(NARROWEST, min(32 * math.sqrt(pixels / (640 * 480)), 32), math.sqrt(pixels) / 48)


@lru_cache(256)
def plan_scans(width: int, height: int, min_face: float, strip_width: int, turns: int) -> list[Scan]:
    """Scans that cover every face from `min_face` up to one that overflows the picture."""
    least_allowed = NARROWEST * math.sqrt(width * height / _MOST_SCANNED_PIXELS)
    if min_face < least_allowed:
        raise BadOption(f"`min_face` must be at least {math.ceil(least_allowed)} in a {width}×{height} image.")
    scans: list[Scan] = []
    width, height = (height, width) if turns % 2 else (width, height)
    scale, least_size = NARROWEST / min_face, 0.7 * min_face
    while not scans or min(width, height) * scale > NARROWEST:
        span = max(round(width * scale) - _STRIP_OVERLAP, 1)
        step = 32 * math.ceil(span / math.ceil(span / (strip_width - _STRIP_OVERLAP)) / 32)
        scans += [
            Scan(scale, left, left + step + _STRIP_OVERLAP, top, bottom, least_size, turns)
            for top, bottom in _bands(round(height * scale))
            for left in range(0, span, step)
        ]
        scale /= _SCALE_STEP
        least_size = NARROWEST / scale
    return scans


def _bands(height: int) -> list[tuple[int, int]]:
    if height <= _TALLEST:
        return [(0, height)]
    tops = range(0, height - _BAND_OVERLAP, _BAND_HEIGHT)
    return [(top, min(top + _BAND_HEIGHT + _BAND_OVERLAP, height)) for top in tops]


class Detector:
    def __init__(self, model: bytes, backend: Backend = CPU) -> None:
        self._network = backend.network(model, batched=False)

    def detect(self, picture: Pyramid, min_face: float, turns: Sequence[int] = UPRIGHT) -> Array:
        """(n, 6) detections, as in `mien.kernels.boxes`, strongest first.

        Each costs a look by the start network. Faint ones are worth it only in a group, where hard faces are common.
        """
        found = self.scan(picture, min_face, _LEAST_LOGIT, turns)
        doubts = (-found[:, 4]).tolist()
        sure, likely = bisect(doubts, -_SURE_LOGIT), bisect(doubts, -_LIKELY_LOGIT)
        return found[: likely + 2 * max(sure - 1, 0)]

    def scan(self, picture: Pyramid, min_face: float, least_logit: float, turns: Sequence[int] = UPRIGHT) -> Array:
        # Strips and bands bound the network's memory on very large pictures.
        scans = [scan for each in turns for scan in plan_scans(picture.width, picture.height, min_face, 1024, each)]
        return self.run(picture, scans, least_logit)

    def parts(self, width: int, height: int, min_face: float, turns: Sequence[int] = UPRIGHT) -> list[Scan]:
        return [scan for each in turns for scan in plan_scans(width, height, min_face, _PART_WIDTH, each)]

    def run(self, picture: Pyramid, scans: list[Scan], least_logit: float) -> Array:
        expect(_SECONDS_A_PIXEL * sum((scan.right - scan.left) * (scan.bottom - scan.top) for scan in scans))
        found = []
        for (turns, scale, top, bottom), strips in groupby(scans, attrgetter("turns", "scale", "top", "bottom")):
            seen = picture.turned(turns, 1 / scale)
            whole = bottom - top == round(seen.height * scale)
            view = frozen(seen.scaled(scale) if whole else seen.band(scale, top, bottom))
            for strip in strips:
                expect()
                grids = self._network(into_blocks(view, strip.left, strip.right, 32))
                for grid, stride in zip(grids, STRIDES, strict=True):
                    detections = read_grid(grid[0], stride, least_logit, strip.least_size, strip.left, top, scale)
                    found.append(_turned_back(detections, turns, seen) if turns and len(detections) else detections)
        return merge_detections(np.concatenate(found))


def _turned_back(detections: Array, turns: int, seen: Pyramid) -> Array:
    height, width = seen.height, seen.width
    for _ in range(turns):
        detections[:, :2] = np.column_stack([height - 1 - detections[:, 1] - detections[:, 3], detections[:, 0]])
        height, width = width, height
    detections[:, 5] += turns * math.pi / 2
    return detections
