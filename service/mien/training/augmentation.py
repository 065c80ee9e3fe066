"""The ways in which everyday pictures differ from tidy training crops."""

from collections.abc import Sequence
from typing import TypeVar

import cv2
import numpy as np
from numpy.random import Generator

from mien.geometry import Array, compose, square_frame

T = TypeVar("T")

MIRROR = np.array([[-1, 0, 0], [0, 1, 0]], np.float32)

_LEVELS = np.linspace(0, 1, 256, dtype=np.float32)
_NOISE = np.random.default_rng(0).standard_normal((512, 512), np.float32)


def pick(rng: Generator, items: Sequence[T]) -> T:
    return items[int(rng.integers(len(items)))]


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return low * (high / low) ** rng.random()


def jitter(rng: Generator, affine: Array, shift: float, zoom: float, degrees: float, stretch: float = 0.0) -> Array:
    """Disturb an affine. Each amount is a standard deviation, relative to the affine's size."""
    x, y, scale, turn, aspect = rng.standard_normal(5).clip(-2.5, 2.5).tolist()
    change = square_frame(x * shift, y * shift, np.exp(scale * zoom), turn * degrees)
    change[:, 0] *= np.exp(aspect * stretch)
    return compose(affine, change)


def degrade(rng: Generator, crop: Array, strength: float = 1.0) -> Array:
    """Blur, relight, add noise to and compress a grey crop. `strength` scales how often."""
    size = len(crop)
    blur, shade, noise, compress = (rng.random(4) / strength).tolist()
    if blur < 0.2:
        small = round(size * rng.uniform(0.3, 0.8))
        crop = cv2.resize(cv2.resize(crop, (small, small), interpolation=cv2.INTER_AREA), (size, size))
    elif blur < 0.26:
        crop = cv2.blur(crop, (3, 1) if rng.random() < 0.5 else (1, 3))
    contrast = rng.uniform(0.3, 1) if rng.random() < 0.35 else rng.uniform(0.9, 1.2)
    curve = 255 * (_LEVELS ** log_uniform(rng, 0.6, 1.7) * contrast + (1 - contrast) * rng.random())
    pixels: Array = cv2.LUT(crop, curve.astype(np.float32))
    if shade < 0.3:
        pixels *= cv2.resize(rng.uniform(0.5, 1.25, (3, 3)).astype(np.float32), (size, size))
    if noise < 0.25:
        x, y = rng.integers(len(_NOISE) - size, size=2)
        pixels += _NOISE[y : y + size, x : x + size] * rng.uniform(1, 7 * contrast)
    crop = cv2.convertScaleAbs(np.maximum(pixels, 0))
    if compress < 0.1:
        encoded = cv2.imencode(".jpg", crop, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(30, 80))])[1]
        crop = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_GRAYSCALE))
    return crop


def occlude(rng: Generator, crop: Array, cover: Array) -> Array:
    """Hide an oval part of a crop behind the same part of `cover`."""
    size = len(crop)
    centre, axes = rng.uniform(0.1, 0.9, 2) * size, rng.uniform(0.12, 0.55, 2) * size
    mask = cv2.ellipse(np.zeros_like(crop), (centre.tolist(), axes.tolist(), rng.uniform(0, 180)), (1,), -1)
    return np.where(mask, cover, crop)
