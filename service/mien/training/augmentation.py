"""The ways in which everyday pictures differ from tidy training crops: their place, light and damage.

It is written in what numpy and torch have in common, since the networks augment whole batches on their device and the
other stages must run without torch.
"""

import math
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.random import Generator
from scipy.fft import dct

T = TypeVar("T")
Values = Any  # an array or a tensor, or where it is an amount, a number too

_COSINES = dct(np.eye(8), norm="ortho", axis=0)
_JPEG_BASIS = np.kron(_COSINES, _COSINES)
_JPEG_STEPS = 10 + 7 * np.indices((8, 8)).sum(0).ravel()


def pick(rng: Generator, items: Sequence[T]) -> T:
    return items[int(rng.integers(len(items)))]


class Augmenter:
    def __init__(self, rng: Generator | None = None, xp: Any = np, device: Any = "cpu") -> None:
        """`xp` is numpy, which draws from `rng`, or torch, which has a generator of its own."""
        self._rng = rng
        self._xp = xp
        self._kind = {"dtype": xp.float32, "device": device}
        self._jpeg_basis = xp.asarray(_JPEG_BASIS, **self._kind)
        self._jpeg_steps = xp.asarray(_JPEG_STEPS, **self._kind)

    def uniform(self, low: float, high: float, *shape: int) -> Values:
        shares = self._rng.random(shape, np.float32) if self._rng else self._xp.rand(shape, **self._kind)
        return low + (high - low) * shares

    def normal(self, *shape: int, limit: float = 2.5) -> Values:
        values = self._rng.standard_normal(shape, np.float32) if self._rng else self._xp.randn(shape, **self._kind)
        return values.clip(-limit, limit)

    def log_uniform(self, low: float, high: float, *shape: int) -> Values:
        return self._xp.exp(self.uniform(math.log(low), math.log(high), *shape))

    def chance(self, probability: float, *shape: int) -> Values:
        return self.uniform(0, 1, *shape) < probability

    def affines(self, x: Values, y: Values, side: Values, degrees: Values, width: Values = 1) -> Values:
        """Squares centred on (x, y) and turned clockwise, then made `width` times as wide."""
        angle = self._xp.deg2rad(degrees)
        cos, sin = side * self._xp.cos(angle), side * self._xp.sin(angle)
        return self._xp.stack([cos * width, -sin, x, sin * width, cos, y], -1).reshape(*x.shape, 2, 3)

    def jitter(
        self, affines: Values, shift: Values, zoom: Values, degrees: Values, stretch: float = 0, mirror: float = 0
    ) -> Values:
        """Disturb (..., 2, 3) affines by standard deviations relative to their size, and mirror a share of them."""
        xp = self._xp
        batch = affines.shape[:-2]
        x, y, scale, turn = self.normal(4, *batch)
        width = xp.exp(stretch * self.normal(*batch))
        width = xp.where(self.chance(mirror, *batch), -width, width)
        return self.compose(affines, self.affines(shift * x, shift * y, xp.exp(zoom * scale), degrees * turn, width))

    def vary(self, affines: Values, amounts: Values = 1.0, stretch: float = 0.05, mirror: float = 0.5) -> Values:
        """The networks' jitter. An amount of 1 deviates by 2.5% in place, 5% in size and 5°."""
        return self.jitter(affines, 0.025 * amounts, 0.05 * amounts, 5 * amounts, stretch, mirror)

    def compose(self, outer: Values, inner: Values) -> Values:
        """Sums of products, since a GPU's matrix product is too coarse for pixel coordinates."""
        product = (outer[..., :2, None] * inner[..., None, :, :]).sum(-2)
        return self._xp.concatenate([product[..., :2], product[..., 2:] + outer[..., 2:]], -1)

    def tight_windows(self, count: int, probability: float) -> Values:
        """For `Bank.crops`: some crops are cut off, as by a picture's edge."""
        left, right, top, bottom = 0.5 - self.uniform(-0.05, 0.2, 4, count) * self.chance(probability, count)
        return self._xp.stack([-left, right, -top, bottom], 1)

    def occlude(self, crops: Values, probability: float, covers: Values = None) -> Values:
        """Hide an oval part of some (n, size, size) crops behind `covers`, or else behind a neighbour on its side."""
        count, size, _ = crops.shape
        covers = self._xp.roll(crops, 1, 0).swapaxes(1, 2) if covers is None else covers
        ticks = self._xp.linspace(0, 1, size, **self._kind)
        x, y = self.uniform(0.1, 0.9, 2, count, 1, 1)
        width, height = self.uniform(0.07, 0.3, 2, count, 1, 1)
        across, down = (ticks - x) / width, (ticks[:, None] - y) / height
        inside = across**2 + down**2 + self.uniform(-1.2, 1.2, count, 1, 1) * across * down < 1
        return self._xp.where(inside & self.chance(probability, count, 1, 1), covers, crops)

    def cover_mouths(self, crops: Values, probability: float) -> Values:
        """Hide the lower half of some aligned (n, size, size) crops behind a dark or light mask."""
        count, size, _ = crops.shape
        ticks = self._xp.linspace(-0.5, 0.5, size, **self._kind)
        across, down = ticks - self.uniform(-0.12, 0.12, count, 1, 1), ticks[:, None]
        below = down > self.uniform(-0.04, 0.14, count, 1, 1) + self.uniform(0, 0.35, count, 1, 1) * abs(across)
        inside = below & (across**2 + 0.5 * down**2 < self.uniform(0.16, 0.3, count, 1, 1))
        pleats = self.uniform(-0.1, 0.1, count, 1, 1) * self._xp.sin(self.uniform(10, 50, count, 1, 1) * down)
        cloth = 250 * self.uniform(0.1, 1, count, 1, 1) ** 2 * (1 + pleats + 0.2 * self.normal(count, 1, 1) * across)
        return self._xp.where(inside & self.chance(probability, count, 1, 1), cloth, crops)

    def degrade(self, crops: Values, strength: float = 1.0) -> Values:
        """Blur or sharpen, relight, add noise to and compress (n, 8k, 8k) crops. `strength` scales how often."""
        count, size, _ = crops.shape

        def sometimes(probability: float, low: float, high: float) -> Values:
            return self.uniform(low, high, count, 1, 1) * self.chance(strength * probability, count, 1, 1)

        blur = sometimes(0.4, -0.25, 0.45)
        crops = self._blur_rows(crops, blur)
        crops = self._blur_rows(crops.swapaxes(1, 2), blur + sometimes(0.1, -0.2, 0.1)).swapaxes(1, 2)
        contrast = self.uniform(0.9, 1.2, count, 1, 1) - sometimes(0.35, 0, 0.65)
        levels = (crops / 255).clip(1e-4, 1) ** self.log_uniform(0.6, 1.7, count, 1, 1)
        crops = 255 * (levels * contrast + (1 - contrast) * self.uniform(0, 1, count, 1, 1))
        if self._needed(shade := self.uniform(-0.5, 0.25, count, 3, 3) * self.chance(0.3 * strength, count, 1, 1)):
            ticks = self._xp.linspace(0, 2, size, **self._kind)
            bilinear = self._xp.stack([1 - abs(ticks - node) for node in range(3)]).clip(0, 1)
            crops = crops * (1 + bilinear.T @ shade @ bilinear)
        if self._needed(noise := sometimes(0.25, 1, 7)):
            crops = crops + self.normal(size, size, limit=5) * noise * contrast
        if self._needed(coarseness := sometimes(0.2, 0.15, 1.0)):
            crops = self._compress(crops, coarseness)
        return crops.clip(0, 255).round()

    def _needed(self, amounts: Values) -> bool:
        """Torch always does the work, since asking would make a GPU wait for its host."""
        return self._rng is None or bool(amounts.any())

    def _blur_rows(self, crops: Values, amounts: Values) -> Values:
        if not self._needed(amounts):
            return crops
        padded = self._xp.concatenate([crops[..., :1], crops, crops[..., -1:]], -1)
        return crops + amounts * (padded[..., :-2] + padded[..., 2:] - 2 * crops) / 1.35

    def _compress(self, crops: Values, coarseness: Values) -> Values:
        """JPEG's loss: the cosine transform of each 8×8 block is rounded."""
        count, size, _ = crops.shape
        blocks = (crops - 128).reshape(count, size // 8, 8, size // 8, 8).swapaxes(2, 3)
        steps = self._jpeg_steps * coarseness + 0.01
        rounded = (blocks.reshape(count, -1, 64) @ self._jpeg_basis.T / steps).round() * steps
        return (rounded @ self._jpeg_basis).reshape(blocks.shape).swapaxes(2, 3).reshape(crops.shape) + 128
