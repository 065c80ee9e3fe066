"""A grey picture at halving sizes, so that crops of any scale are cheap and free of aliasing."""

import math
from collections.abc import Callable
from functools import cached_property

import cv2
import numpy as np

from mien.geometry import Array, compose, square_affine
from mien.kernels.pixels import frozen, halve

# Bilinear sampling stays smooth while it steps no further than this many source pixels.
WIDEST_STEP = 1.5

_ROTATIONS = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}


class Pyramid:
    def __init__(
        self, grey: Array, shrink: int = 1, size: tuple[int, int] | None = None, rgb: Callable[[], Array] | None = None
    ) -> None:
        """Coordinates are those of the original picture, of which `grey` may be a copy `shrink` times smaller.

        `rgb` gives it in colour, at any size, should that be needed.
        """
        self.pixels, self._load_rgb = grey, rgb
        self.width, self.height = size or grey.shape[::-1]
        self._levels, self._shrink = [grey], shrink

    def level(self, step: float) -> tuple[Array, int]:
        """The level to sample at `step` full-size pixels, and how many times smaller it is."""
        levels, index, shrink = self._levels, 0, self._shrink
        while step > WIDEST_STEP * shrink and 1 not in levels[index].shape:
            index, shrink = index + 1, 2 * shrink
            if index == len(levels):
                levels.append(halve(frozen(levels[-1])))
        return levels[index], shrink

    def crop(self, affine: Array, size: int, fill: int | None = None, out: Array | None = None) -> Array:
        """An affine's content, `size` pixels square. Past the picture's edge is `fill`, or the edge repeated."""
        (a, b, x), (c, d, y) = affine.tolist()
        source, shrink = self.level(math.hypot(a, c) / size)
        step, corner = 1 / (size * shrink), 0.5 / size - 0.5
        matrix = np.array(
            [
                [a * step, b * step, ((a + b) * corner + x + 0.5) / shrink - 0.5],
                [c * step, d * step, ((c + d) * corner + y + 0.5) / shrink - 0.5],
            ]
        )
        border = cv2.BORDER_REPLICATE if fill is None else cv2.BORDER_CONSTANT
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(source, matrix, (size, size), out, flags, border, (fill or 0,))

    def crops(self, affines: Array, size: int) -> Array:
        """(n, size, size) crops for (n, 2, 3) affines."""
        result = np.empty((len(affines), size, size), np.uint8)
        for index in range(len(affines)):
            self.crop(affines[index], size, out=result[index])
        return result

    def colour_crop(self, affine: Array, size: int) -> Array:
        """A rough RGB crop, with the picture's edge repeated."""
        if self._rgb is None:
            return cv2.cvtColor(self.crop(affine, size), cv2.COLOR_GRAY2RGB)
        fine, to_rgb = 3 * size, self._rgb.shape[1] / self.width
        matrix = to_rgb * compose(affine, square_affine(-0.5, -0.5, 1 / fine))
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        crop = cv2.warpAffine(self._rgb, matrix, (fine, fine), None, flags, cv2.BORDER_REPLICATE)
        return cv2.resize(crop, (size, size), interpolation=cv2.INTER_AREA)

    @cached_property
    def _rgb(self) -> Array | None:
        return self._load_rgb() if self._load_rgb else None

    def turned(self, turns: int, step: float) -> "Pyramid":
        """After so many quarter turns against the clock, with the detail for sampling at `step` pixels."""
        if not turns:
            return self
        source, shrink = self.level(step)
        size = (self.height, self.width) if turns % 2 else (self.width, self.height)
        return Pyramid(cv2.rotate(source, _ROTATIONS[turns]), shrink, size)

    def scaled(self, scale: float) -> Array:
        """The whole picture at about `scale` times its size."""
        source, shrink = self.level(1 / scale)
        size = max(round(source.shape[1] * shrink * scale), 1), max(round(source.shape[0] * shrink * scale), 1)
        return source if size == source.shape[::-1] else cv2.resize(source, size)

    def band(self, scale: float, top: int, bottom: int) -> Array:
        """Some rows of the picture at `scale` times its size."""
        source, shrink = self.level(1 / scale)
        step = 1 / (scale * shrink)
        affine = np.array([[step, 0, (step - 1) / 2], [0, step, (top + 0.5) * step - 0.5]])
        size = max(round(self.width * scale), 1), bottom - top
        return cv2.warpAffine(source, affine, size, None, cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, cv2.BORDER_REPLICATE)
