"""Haar and Gabor features, drawn at random from the very many that fit a window (thesis 3.1)."""

import numpy as np
from numpy.random import Generator

from mien.geometry import Array
from mien.kernels.cascade import WINDOW
from mien.training.augmentation import pick

# Figure 3.2: edges, lines, a chequer and a spot. Each sums to zero, so brightness does not move it.
_EDGE, _LINE = np.array([[1, -1]]), np.array([[1, -2, 1]])
_HAAR = _EDGE, _EDGE.T, _LINE, _LINE.T, _EDGE.T @ _EDGE, np.pad([[8]], 1, constant_values=-1)

# Equations 3.11 to 3.15.
_SIGMA = np.pi
_WAVE_NUMBERS = np.pi / 2 / np.sqrt(2) ** np.arange(5)
_ORIENTATIONS = np.pi / 8 * np.arange(8)
# Rounding to this height cuts off the wavelet's tails, which would cost most of the taps.
_GABOR_PEAK = 8


def taps_of(cells: Array, x: int = 0, y: int = 0, width: int = 1, height: int = 1) -> Array:
    """The taps of the integral image that add up a grid of weighted cells, whose corner is at (x, y)."""
    corners = np.zeros((cells.shape[0] + 2, cells.shape[1] + 2), int)
    corners[1:-1, 1:-1] = cells
    weights = np.diff(np.diff(corners), axis=0)
    rows, columns = weights.nonzero()
    return np.array([x + columns * width, y + rows * height, weights[rows, columns]], np.int8).T


def random_haar(rng: Generator) -> Array:
    cells = pick(rng, _HAAR)
    # Small cells are drawn more often: they have more places to go.
    height, width = (1 + int(WINDOW // count * rng.random() ** 1.5) for count in cells.shape)
    y, x = (int(rng.integers(WINDOW - span + 1)) for span in (height * cells.shape[0], width * cells.shape[1]))
    return taps_of(cells, x, y, width, height)


def gabor(x: int, y: int, wave_number: float, orientation: float, odd: bool) -> Array:
    """The real or imaginary part of equation 3.16 within a window, in whole numbers that sum to zero."""
    down, across = np.mgrid[-y : WINDOW - y, -x : WINDOW - x] * wave_number
    envelope = np.exp(-(across**2 + down**2) / (2 * _SIGMA**2))
    wave = (np.sin if odd else np.cos)(across * np.cos(orientation) + down * np.sin(orientation))
    # The window cuts the wavelet short, so its constant part is measured instead of taken from the formula.
    exact = (_GABOR_PEAK * envelope * (wave - np.average(wave, weights=envelope))).ravel()
    whole = np.floor(exact)
    whole[np.argsort(whole - exact)[: -int(whole.sum())]] += 1
    return whole.reshape(WINDOW, WINDOW).astype(int)


def random_gabor(rng: Generator) -> Array:
    x, y = rng.integers(2, WINDOW - 2, size=2).tolist()
    return taps_of(gabor(x, y, rng.choice(_WAVE_NUMBERS), rng.choice(_ORIENTATIONS), rng.random() < 0.5))


def pack(features: list[Array]) -> tuple[Array, Array]:
    """All the features' taps in one array, and where each feature begins."""
    bounds = np.cumsum([0, *map(len, features)], dtype=np.int32)
    return np.ascontiguousarray(np.concatenate([np.empty((0, 3), np.int8), *features])), bounds
